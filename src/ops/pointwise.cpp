#include "ops/pointwise.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "ops/checks.hpp"

namespace shapejit::ops {
namespace {

bool counts_in_promotion(const Operator& op, const Call& call, std::size_t i) {
  return op.operands[i] && call.has(i) && !(i == 0 && op.pointwise()->first_is_condition);
}

CommonDType common_dtype(const Operator& op, const Call& call) {
  using enum CommonDType::Strength;
  CommonDType common(call.dialect());
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (!counts_in_promotion(op, call, i)) continue;
    const auto strength = call.rank(i) == 0 ? kRankZero : kTensor;
    common.add(call.dtype(i), is_tensor(call[i]) ? strength : kNumber);
  }
  return common;
}

DType promoted_dtype(const Operator& op, const Call& call) {
  const CommonDType operands = common_dtype(op, call);
  const DType common = operands.get();
  const Dialect dialect = call.dialect();
  switch (op.pointwise()->typing.promotion) {
    case Promotion::kIntToFloat:
      return operands.as_float();
    case Promotion::kIntToFloatInNumPy:
      return dialect.is_numpy() ? operands.as_float() : common;
    case Promotion::kQuotient:
      return is_floating(common) ? common : dialect.default_float;
    case Promotion::kBoolToInt:
      if (common != DType::kBool) return common;
      return dialect.is_numpy() ? DType::kI8 : DType::kI64;
    case Promotion::kSelf:
      return is_tensor(call[0]) ? call.dtype(0) : common;
    case Promotion::kDouble:
      return DType::kF64;
    case Promotion::kCast:
      return std::get<DType>(call[1]);
    default:
      return common;
  }
}

// When all operands are numbers, they act as Python's: f64 or i64, with bools as integers except in logic.
DType python_dtype(const Typing& typing, DType promoted) {
  if (is_floating(promoted) || !typing.domain.contains(DType::kI64)) return DType::kF64;
  const bool is_logic = typing.domain.contains(DType::kBool) && !typing.domain.contains(DType::kF64);
  return is_logic ? promoted : DType::kI64;
}

bool has_integer_tensor(const Operator& op, const Call& call) {
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (counts_in_promotion(op, call, i) && is_tensor(call[i]) && is_integer(call.dtype(i))) return true;
  }
  return false;
}

// Only ATen wraps a number, and only into the dtype of a tensor. Comparisons and bounds take any number.
void check_integer_numbers(const Operator& op, const Call& call, DType dtype) {
  const Typing& typing = op.pointwise()->typing;
  const bool takes_any_number = typing.promotion == Promotion::kPredicate ||
                                typing.promotion == Promotion::kCast || typing.reading == Reading::kBounding;
  if (takes_any_number) return;
  if (!call.dialect().is_numpy() && has_integer_tensor(op, call)) return;
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (!counts_in_promotion(op, call, i)) continue;
    const bool always_fits = dtype == DType::kI64 && call.dtype(i) != DType::kU64;
    if (!always_fits) require_in_range(call, i, dtype);
  }
}

bool is_read_rounded(Reading reading, DType operand, DType working) {
  return reading == Reading::kStep || (reading != Reading::kArithmetic && operand != working);
}

[[noreturn]] void refuse_operands(const Operator& op, const Call& call, const std::string& reason) {
  std::vector<std::size_t> operands;
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (op.operands[i] && call.has(i)) operands.push_back(i);
  }
  call.refuse_all(operands, reason);
}

bool is_per_channel(const Operator& op, std::size_t i) {
  return i == 1 && op.pointwise() != nullptr && op.pointwise()->weight_is_per_channel;
}

DType result_dtype(const Operator& op, DType working) {
  return op.pointwise()->typing.promotion == Promotion::kPredicate ? DType::kBool : working;
}

// Throws Error for dtypes or constants that the operator refuses.
DType working_dtype(const Operator& op, const Call& call) {
  const PointwiseRow& row = *op.pointwise();
  const bool among_numbers = gives_scalar(op, call.arguments());
  DType dtype = promoted_dtype(op, call);
  if (among_numbers) dtype = python_dtype(row.typing, dtype);
  if (row.check != nullptr) row.check(call, dtype);
  if (among_numbers && is_floating(dtype)) dtype = DType::kF64;
  if (!row.typing.domain.contains(dtype)) {
    refuse_operands(op, call, fmt::format("it is defined for {}, not for {}", row.typing.domain.name, dtype));
  }
  if (is_integer(dtype)) check_integer_numbers(op, call, dtype);
  return dtype;
}

}  // namespace

ir::Value Args::operator[](std::size_t i) const {
  const TypedValue x = promote_to(values_[i], dtype_);
  return dtype_ == DType::kBool ? promote_to(x, DType::kI32).value : x.value;
}

ir::Value Args::low_bits(std::size_t i) const {
  return is_integer(dtype_) ? promote_to(values_[i], dtype_).unnarrowed : (*this)[i];
}

ir::Value Args::bits(std::size_t i) const { return dtype_ == DType::kBool ? truth(i) : low_bits(i); }

ir::Value Args::rounded(std::size_t i) const {
  return is_half(dtype_) && values_[i].dtype != dtype_ ? cast(values_[i], dtype_).value : (*this)[i];
}

ir::Value Args::truth(std::size_t i) const { return promote_to(values_[i], DType::kBool).value; }

bool takes_tensor_for_number(const Operator& op, std::size_t i) {
  // It must stay a number, to be refused.
  if (i == 1 && op.pointwise()->name_of_a_reduction == op.schema.name) return false;
  return op.operands[i] && op.pointwise()->typing.promotion != Promotion::kSelf;
}

bool gives_scalar(const Operator& op, std::span<const Argument> arguments) {
  return op.pointwise() != nullptr && op.pointwise()->typing.promotion != Promotion::kCast &&
         std::ranges::none_of(arguments, is_tensor);
}

DType infer_pointwise(const Operator& op, const Call& call, Layout& result) {
  const DType working = working_dtype(op, call);
  result.dtype = result_dtype(op, working);
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (is_tensor(call[i]) && !is_per_channel(op, i) && !broadcast_into(result.shape, call.shape(i))) {
      refuse_operands(op, call,
                      "their shapes do not broadcast: counted from the last dimension, extents must be "
                      "equal or 1");
    }
  }
  call.require_addressable(result.shape);

  const std::size_t rank = result.shape.size();
  const bool follows_operands = rank > 1 && !op.pointwise()->is_row_major;  // one dimension has one order
  std::array<Dims, kMaxParameters> strides;
  std::size_t tensors = 0;
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (!follows_operands || !is_tensor(call[i])) continue;
    strides[tensors++] = operand_axes(op, call, i, rank).strides_along(call.layout(i).strides, rank);
  }
  result.strides = dense_strides_like(result.shape, std::span(strides).first(tensors));
  return working;
}

IndexMap operand_axes(const Operator& op, const Call& call, std::size_t i, std::size_t result_rank) {
  return IndexMap::shifted(call.shape(i), is_per_channel(op, i) ? 1 : result_rank - call.rank(i));
}

TypedValue lower_pointwise(ir::Builder& b, const Operator& op, const Call& call, std::span<TypedValue> values,
                           DType dtype) {
  if (op.pointwise()->typing.promotion == Promotion::kCast) return cast(values[0], dtype);
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (is_read_rounded(op.pointwise()->typing.reading, values[i].dtype, dtype))
      values[i] = as_stored(values[i]);
  }
  const ir::Value value = op.pointwise()->lower(b, Args(call, values, dtype));
  const DType result = result_dtype(op, dtype);
  if (value.type() == ir::Type::kMask) return promote_to(typed(value, DType::kBool), result);
  return wrapped(value, result);
}

}  // namespace shapejit::ops
