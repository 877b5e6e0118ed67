#pragma once

#include <span>

#include "ops/composite.hpp"
#include "ops/indexing.hpp"
#include "ops/join.hpp"
#include "ops/matmul.hpp"
#include "ops/pointwise.hpp"
#include "ops/reduction.hpp"
#include "ops/view.hpp"

// The operator table, in one file for each kind of operator. A row holds ATen's schemas, one overload to a
// line, and all that those overloads share.
namespace shapejit::ops {

using ir::Builder;
using ir::Value;

std::span<const PointwiseRow> arithmetic_rows();
std::span<const PointwiseRow> rounding_rows();
std::span<const PointwiseRow> logic_rows();
std::span<const PointwiseRow> selection_rows();
std::span<const PointwiseRow> elementary_rows();
std::span<const PointwiseRow> activation_rows();
std::span<const ViewRow> view_rows();
std::span<const ViewRow> slicing_rows();
std::span<const JoinRow> join_rows();
std::span<const IndexingRow> indexing_rows();
std::span<const MatmulRow> matmul_rows();
std::span<const MatmulRow> window_rows();
std::span<const ReductionRow> scan_rows();
std::span<const ReductionRow> reduction_rows();
std::span<const CompositeRow> einsum_rows();
std::span<const CompositeRow> adaptive_pool_rows();
std::span<const CompositeRow> batch_norm_rows();
std::span<const CompositeRow> extreme_rows();
std::span<const CompositeRow> group_norm_rows();
std::span<const CompositeRow> nansum_rows();
std::span<const CompositeRow> padding_rows();
std::span<const CompositeRow> rearranging_rows();
std::span<const CompositeRow> source_rows();

// The rules of slice and select, whose arguments from `dim` on start at number `first`.
ViewMap slice_of(const Call& call, std::size_t first, Dims& shape);
ViewMap selection_of(const Call& call, std::size_t first, Dims& shape);

// Typings that composite reductions share with plain ones.
DType type_of_sum(const Call& call, const Reduction& reduction);
DType type_of_extreme(const Call& call, const Reduction& reduction);

// Statistics that neither overflow, underflow nor cancel on the way to their result; see statistics.cpp.
Value row_mean(Builder& b, const RowArgs& x);
Value row_variance(Builder& b, const RowArgs& x);
Value row_deviation(Builder& b, const RowArgs& x);
Value row_norm(Builder& b, const RowArgs& x);
Value row_layer_norm(Builder& b, const RowArgs& x);
Value row_rms_norm(Builder& b, const RowArgs& x);

// A product that no overflow of a part spoils; see product.cpp.
Value row_product(Builder& b, const RowArgs& x);

// The lowering of an operator that is one function of its operands.
template <Value (*kFunction)(Builder&, Value)>
Value unary(Builder& b, Args x) {
  return kFunction(b, x[0]);
}

template <Value (*kFunction)(Builder&, Value, Value)>
Value binary(Builder& b, Args x) {
  return kFunction(b, x[0], x[1]);
}

}  // namespace shapejit::ops
