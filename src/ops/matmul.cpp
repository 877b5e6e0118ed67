#include "ops/matmul.hpp"

#include <algorithm>
#include <span>

#include "ops/attention.hpp"
#include "ops/composite.hpp"
#include "ops/promotion.hpp"
#include "ops/window.hpp"

namespace shapejit::ops {
namespace {

using Form = MatmulRow::Form;

Contraction assign_parts(const MatmulRow& row, const Call& call) {
  Contraction parts{
      .factors = {0, 1}, .alpha = call.schema().find("alpha"), .beta = call.schema().find("beta")};
  if (parts.beta) {
    parts.addend = 0;
    parts.factors = {1, 2};
  }
  if (row.form == Form::kLinear && call.has(2)) parts.addend = 2;
  return parts;
}

// NumPy casts the operands to their common dtype, where ATen refuses a mixture.
bool promotes_operands(const Call& call) {
  return call.dialect().is_numpy() && !call.schema().find("out_dtype");
}

std::optional<DType> out_dtype_of(const MatmulRow& row, const Call& call) {
  if (row.form == Form::kBytes) return DType::kI32;
  const auto out = call.schema().find("out_dtype");
  return out ? std::optional(std::get<DType>(call[*out])) : std::nullopt;
}

DType factor_dtype(const MatmulRow& row, const Call& call, const Contraction& parts) {
  const auto [a, b] = parts.factors;
  if (is_byte(call.dtype(a)) && is_byte(call.dtype(b)) && out_dtype_of(row, call) == DType::kI32)
    return call.dtype(b);
  if (row.form == Form::kBytes) call.refuse({a, b}, "each must be i8 or u8");
  if (!promotes_operands(call)) {
    call.require_same_dtype(a, b);
    return call.dtype(a);
  }
  CommonDType common(call.dialect());
  for (const std::size_t i : {a, b, parts.addend.value_or(a)}) common.add(call.dtype(i));
  return common.get();
}

DType result_dtype(const MatmulRow& row, const Call& call, const Contraction& parts) {
  const auto [a, b] = parts.factors;
  DType dtype = parts.factor_dtype;
  if (dtype == DType::kBool) call.refuse({a, b}, "it is defined for integers and floats, not for bool");
  if (const std::optional<DType> out = out_dtype_of(row, call)) {
    const bool widens = (*out == DType::kF32 && is_half(dtype)) || (*out == DType::kI32 && is_byte(dtype));
    if (*out != dtype && !widens) {
      call.refuse(
          {a, call.schema().find("out_dtype").value()},
          "out_dtype must be the matrices' dtype, or f32 for f16 and bf16 matrices, or i32 for i8 and u8");
    }
    dtype = *out;
  }
  if (parts.addend && call.dtype(*parts.addend) != dtype && !promotes_operands(call)) {
    if (dtype != call.dtype(a) && call.dtype(*parts.addend) != call.dtype(a))
      call.refuse({*parts.addend, a}, "it must have the out_dtype, {}, or that of {}", dtype, call.name(a));
    call.require_same_dtype(*parts.addend, a);
  }
  for (const auto& scale : {parts.alpha, parts.beta}) {
    if (scale && is_floating(call.dtype(*scale)) && !is_floating(dtype)) {
      call.refuse({a, *scale}, "integer tensors take an integer {}", call.name(*scale));
    }
  }
  return dtype;
}

void check_ranks(const MatmulRow& row, const Call& call, std::size_t a, std::size_t b) {
  if (row.a_rank != kAnyRank) {
    call.require_rank(a, row.a_rank);
    call.require_rank(b, row.b_rank);
    if (row.a_rank == 3 && call.shape(a)[0] != call.shape(b)[0]) {
      call.refuse({a, b}, "their batch sizes must be equal; matmul broadcasts them");
    }
  }
  if (call.rank(a) == 0 || call.rank(b) == 0) {
    call.refuse({a, b}, "each needs at least one dimension; mul scales by a rank-0 tensor");
  }
  if (row.form == Form::kLinear && call.rank(b) > 2) call.refuse({b}, "it must have rank 1 or 2");
}

std::size_t batch_rank(const Dims& shape) { return shape.size() - std::min<std::size_t>(shape.size(), 2); }

Dims batch_of(const Dims& shape) { return Dims(std::span(shape.data(), batch_rank(shape))); }

// Starts the result's shape with the batch, and maps the factors' batch dimensions.
void map_batch(const MatmulRow& row, const Call& call, Contraction& parts, Dims& shape) {
  const auto [a, b] = parts.factors;
  if (row.form == Form::kSummedBatch) {
    const Dims batch{call.shape(a)[0]};
    parts.sum_extents.push_back(batch[0]);
    parts.factor_maps.fill(IndexMap::shifted(batch, IndexMap::kFirstSum));
    return;
  }
  const Dims a_batch = batch_of(call.shape(a));
  const Dims b_batch = batch_of(call.shape(b));
  shape = a_batch;
  if (!broadcast_into(shape, b_batch)) {
    call.refuse({a, b}, "their batch dimensions {} and {} do not broadcast", a_batch, b_batch);
  }
  parts.factor_maps = {IndexMap::shifted(a_batch, shape.size() - a_batch.size()),
                       IndexMap::shifted(b_batch, shape.size() - b_batch.size())};
}

// Appends M and N to the shape, where the factors have them, and maps those and K.
void map_matrices(const MatmulRow& row, const Call& call, Contraction& parts, Dims& shape) {
  const auto [a, b] = parts.factors;
  const bool b_ends_in_k = row.form == Form::kLinear || call.rank(b) == 1;
  const std::array k_dims{call.rank(a) - 1, call.rank(b) - (b_ends_in_k ? 1 : 2)};
  const std::int64_t k = call.shape(a)[k_dims[0]];
  if (const std::int64_t other_k = call.shape(b)[k_dims[1]]; k != other_k) {
    call.refuse({a, b}, "{}'s last dimension ({}) must equal {}'s {} ({})", call.name(a), k, call.name(b),
                b_ends_in_k ? "last" : "second-to-last", other_k);
  }
  const int k_axis = IndexMap::kFirstSum + static_cast<int>(parts.sum_extents.size());
  parts.sum_extents.push_back(k);
  for (std::size_t side = 0; side < 2; ++side) {
    const Dims& factor = call.shape(parts.factors[side]);
    for (std::size_t dim = batch_rank(factor); dim < factor.size(); ++dim) {
      const int axis = dim == k_dims[side] ? k_axis : static_cast<int>(shape.size());
      if (factor[dim] != 1) parts.factor_maps[side].add(static_cast<int>(dim), axis);
      if (dim != k_dims[side]) shape.push_back(factor[dim]);
    }
  }
}

ir::Value scale_of(ir::Builder& b, const ScaledTerm& term, DType dtype) {
  return term.scale ? promote_to(*term.scale, dtype).value : b.integer(ir::compute_type(dtype), 1);
}

// A scale that is not zero may still round to zero, as 1e-60 does in f32.
bool may_be_scaled_by_zero(const ScaledTerm& term, DType dtype) {
  return term.scale_may_be_zero ||
         (term.scale && term.scale->dtype == DType::kF64 && ir::compute_type(dtype) == ir::Type::kF32);
}

ir::Value value_of(ir::Builder& b, const ScaledTerm& term, const TypedValue& value, DType dtype) {
  const ir::Value x = promote_to(value, ir::storage_type(ir::compute_type(dtype))).value;
  return may_be_scaled_by_zero(term, dtype) ? b.select(scale_of(b, term, dtype) == 0, 0, x) : x;
}

}  // namespace

Contraction infer_matmul(const MatmulRow& row, const Call& call, Layout& result) {
  if (row.form == Form::kAttention) {
    const AttentionCall attention = infer_attention(call);
    result = {call.dtype(0), attention.shape, row_major_strides(attention.shape)};
    Contraction parts{.factors = {AttentionCall::kQuery, AttentionCall::kKey}, .factor_dtype = result.dtype};
    parts.sum_extents.push_back(attention.keys);
    return parts;
  }
  if (row.form == Form::kConvolution) return infer_convolution(call, row.a_rank, result);
  if (row.form == Form::kMaxPool || row.form == Form::kAveragePool)
    return infer_pooling(call, row.a_rank, row.form == Form::kMaxPool ? ir::Op::kMax : ir::Op::kAdd, result);
  if (row.form == Form::kIndexed) return infer_indexed_product(call, result);
  Contraction parts = assign_parts(row, call);
  check_ranks(row, call, parts.factors[0], parts.factors[1]);
  map_batch(row, call, parts, result.shape);
  map_matrices(row, call, parts, result.shape);
  parts.factor_dtype = factor_dtype(row, call, parts);
  result.dtype = result_dtype(row, call, parts);
  if (parts.addend && !broadcasts_to(call.shape(*parts.addend), result.shape)) {
    call.refuse({*parts.addend}, "it must broadcast to the shape of the product, {}", result.shape);
  }
  call.require_addressable(result.shape);
  result.strides = row_major_strides(result.shape);
  return parts;
}

TypedValue lower_matmul(ir::Builder& b, const ScaledTerm& sum, const ScaledTerm& addend, DType dtype) {
  std::optional<ir::Value> total;
  if (addend.value) total = value_of(b, addend, *addend.value, dtype) * scale_of(b, addend, dtype);
  if (sum.value) {
    const ir::Value product = value_of(b, sum, *sum.value, dtype);
    if (!total) {
      total = sum.scale ? product * scale_of(b, sum, dtype) : product;
    } else {
      total = multiply_add(b, product, scale_of(b, sum, dtype), *total);
    }
  }
  return wrapped(total ? *total : b.integer(ir::compute_type(dtype), 0), dtype);
}

}  // namespace shapejit::ops
