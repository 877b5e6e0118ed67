#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/builder.hpp"
#include "ir/dtypes.hpp"
#include "ir/window.hpp"
#include "ops/call.hpp"
#include "ops/cast.hpp"
#include "ops/shapes.hpp"

namespace shapejit::ops {

inline constexpr std::size_t kAnyRank = 0;

// Every operator of the matmul family is beta * addend + alpha * sum(a * b). Its row says which argument
// plays which part, and which ranks it takes.
struct MatmulRow {
  enum class Form : std::uint8_t {
    kPlain,
    kSummedBatch,  // the batch is summed as well
    kIndexed,      // a step of einsum, whose arguments say which axes meet; see ops/composite.hpp
    kLinear,       // b is stored transposed, and the addend comes last
    kBytes,        // its out_dtype is always i32
    kAttention,    // a is a softmax that is never stored; see ops/attention.hpp
    // A window slides along the last `a_rank` dimensions of a; see ops/window.hpp.
    kConvolution,
    kMaxPool,
    kAveragePool,  // its result is the sum, until a rewrite divides that
  };

  std::string_view schemas;
  std::string_view summary;
  std::size_t a_rank;
  std::size_t b_rank;
  Form form = Form::kPlain;
  LiteralRule literals;
};

// One use of such an operator.
struct Contraction {
  // Positions among the arguments.
  std::array<std::size_t, 2> factors{};
  std::optional<std::size_t> addend;
  std::optional<std::size_t> alpha;
  std::optional<std::size_t> beta;

  // From each factor's dimensions to the result's, and to the summed axes.
  std::array<IndexMap, 2> factor_maps;
  SmallVector<std::int64_t, 2> sum_extents;
  DType factor_dtype = DType::kF32;  // a factor of another dtype is cast to it

  // Of a convolution or a pooling.
  std::optional<std::size_t> channel_dim;  // of the result, along which the addend runs
  // Of the first factor. Their axes are the result's dimensions, and their taps count the summed axes.
  SmallVector<ir::Window, 1> windows;
  std::int64_t groups = 1;     // of the channels. The first factor's map has group_axis() for them
  std::optional<ir::Op> fold;  // of a pooling, which has no second factor

  int group_axis() const { return IndexMap::kFirstSum + static_cast<int>(sum_extents.size()); }
  // Bytes are multiplied as they are, in any mixture.
  bool takes(DType dtype) const { return dtype == factor_dtype || (is_byte(dtype) && is_byte(factor_dtype)); }
  DType sum_dtype() const { return ir::storage_type(ir::compute_type(factor_dtype)); }
};

// Fills in the result's layout. Throws Error.
Contraction infer_matmul(const MatmulRow& row, const Call& call, Layout& result);

// One of the two terms. A term that is left out, because its scale is zero, has no value.
struct ScaledTerm {
  std::optional<TypedValue> value;
  std::optional<TypedValue> scale;
  bool scale_may_be_zero = false;  // then it must still hide a NaN in the value
};

TypedValue lower_matmul(ir::Builder& b, const ScaledTerm& sum, const ScaledTerm& addend, DType dtype);

}  // namespace shapejit::ops
