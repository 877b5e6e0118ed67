// Powers, exponentials, logarithms, and the trigonometric and error functions.
#include <array>
#include <cmath>
#include <string>

#include "math/integers.hpp"
#include "math/math.hpp"
#include "ops/checks.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

Value power(Builder& b, Args x) {
  if (!x.is_float()) return math::integer_power(b, x[0], x[1], x.dtype());
  // A run-time scalar gives the same bits as a literal.
  return is_tensor(x.call()[1]) ? math::pow(b, x[0], x[1]) : math::pow_as_if_constant(b, x[0], x[1]);
}

std::string negative_exponent(const Scalar& exponent, const Scalar& /*other*/, DType /*dtype*/) {
  return exponent.to<double>() < 0 ? "an integer cannot be raised to a negative power; cast it to a float"
                                   : "";
}

void check_power(const Call& call, DType& dtype) {
  if (dtype == DType::kBool && call.dialect().is_numpy()) dtype = DType::kI8;
  if (dtype == DType::kBool && is_tensor(call[1])) call.refuse({0, 1}, "it is not defined for bool");
  if (is_floating(dtype) || is_tensor(call[1])) return;
  const Scalar* exponent = call.number(1);
  if (is_number(call[0]) && (exponent == nullptr || exponent->to<double>() < 0)) {
    dtype = DType::kF64;  // 2 ** -n is a fraction
    return;
  }
  call.require(negative_exponent, dtype, 1);
  require_fits(call, 1, dtype);
}

void check_ldexp(const Call& call, DType& dtype) {
  if (call.dialect().is_numpy() && is_tensor(call[0]) && !is_floating(call.dtype(1))) {
    CommonDType self(call.dialect());  // an integer exponent widens nothing
    self.add(call.dtype(0));
    dtype = self.as_float();
  }
  if (is_floating(call.dtype(0)) && call.dtype(1) == DType::kBool) {
    call.refuse({0, 1}, "it is defined for an exponent that is an integer or a float");
  }
}

// For f16 and bf16: a step of just over half a unit in the last place rounds to the neighbour.
Value next_half(Builder& b, Args x) {
  const bool is_f16 = x.dtype() == DType::kF16;
  const double half_unit = is_f16 ? 0x1p-11 : 0x1p-8;
  const double smallest = is_f16 ? 0x1p-24 : 0x1p-133;
  const Value from = cast(x.given(0), x.dtype()).value;
  const Value toward = cast(x.given(1), x.dtype()).value;
  const Value step = b.max(b.abs(from) * (half_unit * (1 + (2 * half_unit))), smallest);
  const Value moved = b.select(toward > from, from + step, from - step);
  const Value next = cast(typed(moved, DType::kF32), x.dtype()).value;
  const Value finite = b.select(b.abs(from) == INFINITY, largest_finite(x.dtype()), next);
  const Value with_sign = b.copysign(finite, b.select(from == 0, toward, from));
  return b.select((from < toward) | (from > toward), with_sign,
                  b.select(from == toward, toward, from + toward));
}

constexpr PointwiseRow kElementaryRows[] = {
    {.schemas = "pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor\n"
                "pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor\n"
                "pow.Scalar(Scalar self, Tensor exponent) -> Tensor",
     .summary = "`self ** exponent`. A negative power of an integer truncates.",
     .typing = kAnyDType,
     .lower = power,
     .check = check_power,
     .literals = {"exponent", math::kCheapExponents}},
    {"float_power.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor\n"
     "float_power.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor\n"
     "float_power.Scalar(Scalar self, Tensor exponent) -> Tensor",
     "`self ** exponent`, in f64.",
     {Promotion::kDouble, kAllDTypes},
     power},
    {"rsqrt(Tensor self) -> Tensor", "`1 / sqrt(self)`.", kToFloat, unary<math::rsqrt>},
    {"hypot(Tensor self, Tensor other) -> Tensor", "`sqrt(self**2 + other**2)`, with no overflow on the way.",
     kFloatUnlessNumPy, binary<math::hypot>},
    {"ldexp.Tensor(Tensor self, Tensor other) -> Tensor", "`self * 2**other`, with no overflow on the way.",
     kToFloat, binary<math::ldexp>, check_ldexp},
    {"nextafter(Tensor self, Tensor other) -> Tensor", "The neighbour of `self` in the direction of `other`.",
     kFloatUnlessNumPy.stepping(),
     [](Builder& b, Args x) {
       return is_half(x.dtype()) ? next_half(b, x) : math::nextafter(b, x[0], x[1]);
     }},

    {"exp(Tensor self) -> Tensor", "`e ** self`.", kToFloat, unary<math::exp>},
    {"exp2(Tensor self) -> Tensor", "`2 ** self`.", kToFloat, unary<math::exp2>},
    {"expm1(Tensor self) -> Tensor", "`exp(self) - 1`, accurate near zero.", kToFloat, unary<math::expm1>},
    {"log(Tensor self) -> Tensor", "The natural logarithm.", kToFloat, unary<math::log>},
    {"log2(Tensor self) -> Tensor", "The logarithm to base 2.", kToFloat, unary<math::log2>},
    {"log10(Tensor self) -> Tensor", "The logarithm to base 10.", kToFloat, unary<math::log10>},
    {"log1p(Tensor self) -> Tensor", "`log(1 + self)`, accurate near zero.", kToFloat, unary<math::log1p>},
    {"logaddexp(Tensor self, Tensor other) -> Tensor", "`log(exp(self) + exp(other))`, without overflow.",
     kFloatUnlessNumPy, binary<math::logaddexp>},
    {"logaddexp2(Tensor self, Tensor other) -> Tensor", "`log2(2**self + 2**other)`, without overflow.",
     kFloatUnlessNumPy, binary<math::logaddexp2>},
    {"xlogy.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "xlogy.Scalar_Other(Tensor self, Scalar other) -> Tensor\n"
     "xlogy.Scalar_Self(Scalar self, Tensor other) -> Tensor",
     "`self * log(other)`, but 0 where `self` is 0 and `other` is not NaN.", kToFloat.stepping(),
     binary<math::xlogy>},

    {"sin(Tensor self) -> Tensor", "The sine.", kToFloat, unary<math::sin>},
    {"cos(Tensor self) -> Tensor", "The cosine.", kToFloat, unary<math::cos>},
    {"tan(Tensor self) -> Tensor", "The tangent.", kToFloat, unary<math::tan>},
    {"sinc(Tensor self) -> Tensor", "`sin(pi * self) / (pi * self)`, and 1 at zero.", kQuotient,
     unary<math::sinc>},
    {"asin(Tensor self) -> Tensor", "The inverse sine.", kToFloat, unary<math::asin>},
    {"acos(Tensor self) -> Tensor", "The inverse cosine.", kToFloat, unary<math::acos>},
    {"atan(Tensor self) -> Tensor", "The inverse tangent.", kToFloat, unary<math::atan>},
    {"atan2(Tensor self, Tensor other) -> Tensor", "The angle of the point with x `other` and y `self`.",
     kToFloat, binary<math::atan2>},
    {"sinh(Tensor self) -> Tensor", "The hyperbolic sine.", kToFloat, unary<math::sinh>},
    {"cosh(Tensor self) -> Tensor", "The hyperbolic cosine.", kToFloat, unary<math::cosh>},
    {"tanh(Tensor self) -> Tensor", "The hyperbolic tangent.", kToFloat, unary<math::tanh>},
    {"asinh(Tensor self) -> Tensor", "The inverse hyperbolic sine.", kToFloat, unary<math::asinh>},
    {"acosh(Tensor self) -> Tensor", "The inverse hyperbolic cosine.", kToFloat, unary<math::acosh>},
    {"atanh(Tensor self) -> Tensor", "The inverse hyperbolic tangent.", kToFloat, unary<math::atanh>},
    {"erf(Tensor self) -> Tensor", "The error function.", kToFloat, unary<math::erf>},
    {"erfc(Tensor self) -> Tensor", "`1 - erf(self)`, accurate for large arguments.", kToFloat,
     unary<math::erfc>},
};

}  // namespace

std::span<const PointwiseRow> elementary_rows() { return kElementaryRows; }

}  // namespace shapejit::ops
