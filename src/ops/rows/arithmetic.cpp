#include <numbers>

#include "ir/dtypes.hpp"
#include "ops/checks.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

void check_alpha(const Call& call, DType& dtype) {
  if (is_floating(call.dtype(2)) && !is_floating(dtype)) {
    call.refuse({0, 1, 2}, "integer and bool tensors take an integer alpha");
  }
  if (call.dtype(2) == DType::kBool && dtype != DType::kBool) {
    call.refuse({0, 1, 2}, "only bool tensors take a bool alpha");
  }
  require_fits(call, 2, dtype);
}

void check_subtraction(const Call& call, DType& dtype) {
  const bool has_tensor = is_tensor(call[0]) || is_tensor(call[1]);
  const bool has_bool = call.dtype(0) == DType::kBool || call.dtype(1) == DType::kBool;
  if (has_tensor && (call.dialect().is_numpy() ? dtype == DType::kBool : has_bool)) {
    call.refuse({0, 1}, "bools cannot be subtracted; use ^ for their difference, or ~ to invert one");
  }
  check_alpha(call, dtype);
}

void check_addcdiv(const Call& call, DType& /*dtype*/) {
  if (!is_floating(call.dtype(1)) && !is_floating(call.dtype(2))) {
    call.refuse({1, 2}, "one of them must be a float; for integers, write the division out");
  }
}

void check_lerp(const Call& call, DType& dtype) {
  dtypes_must_match(call, dtype);
  if (is_tensor(call[0]) && is_number(call[2]) && !is_floating(call.dtype(0))) {
    call.refuse({0}, "it must be a float");
  }
  if (call.rank(2) > 0) call.require_same_dtype(0, 2);
}

Value subtract(Builder& b, Value x, Value y, Value alpha) {
  return ir::is_float(x.type()) ? b.fnma(y, alpha, x) : x - (y * alpha);
}

// A narrow integer's opposite is wrapped, so that narrow lanes can compare it.
Value absolute(Builder& b, Args x) {
  if (x.is_float()) return b.abs(x[0]);
  return is_unsigned(x.dtype()) ? x[0] : b.max(x[0], wrapped(-x[0], x.dtype()).value);
}

Value sign(Builder& b, Args x) {
  const Value zero = b.integer(x[0].type(), 0);
  if (!x.is_float()) return is_signed(x.dtype()) ? b.min(b.max(x[0], -1), 1) : b.select(x[0] != 0, 1, zero);
  return b.select(x[0] > 0, 1, b.select(x[0] < 0, -1, zero));
}

// Starts from the nearer end, so that weights 0 and 1 give the ends exactly.
Value lerp(Builder& b, Args x) {
  const Value near_start = b.abs(x[2]) < 0.5;
  return b.fma(b.select(near_start, x[2], x[2] - 1), x[1] - x[0], b.select(near_start, x[0], x[1]));
}

constexpr PointwiseRow kArithmeticRows[] = {
    {"add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor\n"
     "add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor",
     "`self + alpha * other`, rounded once.", kAnyDType,
     [](Builder& b, Args x) { return multiply_add(b, x.low_bits(1), x.low_bits(2), x.low_bits(0)); },
     check_alpha},
    {"sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor\n"
     "sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor",
     "`self - alpha * other`, rounded once.", kNumeric,
     [](Builder& b, Args x) { return subtract(b, x.low_bits(0), x.low_bits(1), x.low_bits(2)); },
     check_subtraction},
    {"rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor\n"
     "rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor",
     "`other - alpha * self`, rounded once.", kNumeric,
     [](Builder& b, Args x) { return subtract(b, x.low_bits(1), x.low_bits(0), x.low_bits(2)); },
     check_subtraction},
    {"mul.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "mul.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self * other`.", kAnyDType, [](Builder&, Args x) { return x.low_bits(0) * x.low_bits(1); }},
    {"div.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "div.Scalar(Tensor self, Scalar other) -> Tensor\n"
     "true_divide.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "true_divide.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self / other`, correctly rounded.", kQuotient, [](Builder&, Args x) { return x[0] / x[1]; }},
    {"neg(Tensor self) -> Tensor", "`-self`.", kNumeric, [](Builder&, Args x) { return -x.low_bits(0); }},
    {"positive(Tensor(a) self) -> Tensor(a)", "`+self`.", kNumeric,
     [](Builder&, Args x) { return x.low_bits(0); }},
    {"abs(Tensor self) -> Tensor", "The magnitude.", kNumeric, absolute},
    {"sign(Tensor self) -> Tensor\n"
     "sgn(Tensor self) -> Tensor",
     "-1, 0 or 1; 0 for NaN.", kAnyDType.stepping(), sign},
    {"copysign.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "copysign.Scalar(Tensor self, Scalar other) -> Tensor",
     "The magnitude of `self` with the sign of `other`.", kToFloat,
     [](Builder& b, Args x) { return b.copysign(x[0], x[1]); }},
    {"square(Tensor self) -> Tensor",
     "`self * self`.",
     {Promotion::kBoolToInt, kAllDTypes},
     [](Builder&, Args x) { return x.low_bits(0) * x.low_bits(0); }},
    {"sqrt(Tensor self) -> Tensor", "The square root, correctly rounded.", kToFloat,
     [](Builder& b, Args x) { return b.sqrt(x[0]); }},
    {"reciprocal(Tensor self) -> Tensor", "`1 / self`, correctly rounded.", kQuotient,
     [](Builder&, Args x) { return 1 / x[0]; }},
    {"addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor",
     "`self + value * tensor1 * tensor2`.", kNumeric,
     [](Builder& b, Args x) {
       return multiply_add(b, x.low_bits(1) * x.low_bits(3), x.low_bits(2), x.low_bits(0));
     },
     numbers_must_fit_integers},
    {"addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor",
     "`self + value * tensor1 / tensor2`.", kFloatOnly,
     [](Builder&, Args x) { return x[0] + (x[1] * x[3] / x[2]); }, check_addcdiv},
    {"lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor\n"
     "lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor",
     "`self + weight * (end - self)`.", kFloatOnly, lerp, check_lerp},
    {"deg2rad(Tensor self) -> Tensor", "Degrees to radians.", kToFloat,
     [](Builder&, Args x) { return x[0] * (std::numbers::pi / 180); }},
    {"rad2deg(Tensor self) -> Tensor", "Radians to degrees.", kToFloat,
     [](Builder&, Args x) { return x[0] * (180 / std::numbers::pi); }},
    {"angle(Tensor self) -> Tensor", "Pi for a negative number, NaN for NaN, and otherwise 0.",
     kToFloat.stepping(),
     [](Builder& b, Args x) { return b.select(x[0] < 0, std::numbers::pi, b.select(x[0] >= 0, 0, x[0])); }},
    {"clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", "A copy.", kAnyDType,
     [](Builder&, Args x) { return x.bits(0); }},
    {.schemas = "contiguous(Tensor(a) self, *, MemoryFormat memory_format=0) -> Tensor(a)",
     .summary = "A copy that is row-major where it is allocated.",
     .typing = kAnyDType,
     .lower = [](Builder&, Args x) { return x.bits(0); },
     .is_row_major = true},
    {"to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, "
     "MemoryFormat? memory_format=None) -> Tensor(a)",
     "A cast. A float becomes an integer by truncation, saturating, with NaN giving 0.",
     {Promotion::kCast, kAllDTypes}},
};

}  // namespace

std::span<const PointwiseRow> arithmetic_rows() { return kArithmeticRows; }

}  // namespace shapejit::ops
