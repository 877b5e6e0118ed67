#include "math/coefficients/hyperbolic.hpp"

#include <numbers>

#include "math/exp.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

// expm1|x| / 4, which is finite for as long as sinh and cosh are.
Value quarter_expm1(Builder& b, Value x) {
  constexpr ByType<double> kJustOverflows{89.6, 710.7};
  return scaled_expm1(b, b.min(kJustOverflows.of(x), b.abs(x)), 2);
}

// asinh(a) and acosh(a) are log1p(excess), and log(2a) where a is so large that its square might overflow.
Value log1p_or_log_of_double(Builder& b, Value excess, Value a) {
  const Value is_large = a > 1 / kNegligible;
  const Value logarithm = log1p(b, b.select(is_large, a, excess));
  return b.select(is_large, logarithm + std::numbers::ln2, logarithm);
}

}  // namespace

// sinh = (t + t / (t + 1)) / 2 with t = expm1|x|, in which nothing cancels.
Value sinh(Builder& b, Value x) {
  const Value quarter = quarter_expm1(b, x);
  const Value magnitude = b.fma(quarter, 2, quarter / b.fma(quarter, 2, 0.5));
  return b.select(b.abs(x) < kNegligible, x, magnitude | sign_of(x));
}

Value cosh(Builder& b, Value x) {
  const Value half_exp = b.fma(quarter_expm1(b, x), 2, 0.5);
  return half_exp + 0.25 / half_exp;
}

// With |x| = n log(2) / 2 + r and v = r / tanh(r) - r, exp|2x| = 2^n (1 + 2r / v). So m = v expm1|2x| / 2
// takes no division, and tanh|x| = m / (m + v).
Value tanh(Builder& b, Value x) {
  if (x.type() == Type::kF32 && fits_registers(b, *kTanh32F32.center))
    return piecewise(b, kTanh32F32, b.abs(x)) ^ sign_of(x);
  constexpr double kRoundsToOne = 20;
  const Value a = b.min(kRoundsToOne, b.abs(x));
  const Rounded n = round_product(b, a, 2 * std::numbers::log2e, 0, kExponentBias.of(x));
  const Value r = b.fnma(n.value, std::numbers::ln2 / 2, a);
  const Value square = padded_square(b, r);
  const Value v = b.fma(square, polynomial(b, kTanhDivisor.of(x), square), 1 - r);
  const Value power = from_exponent_field(n.bits);
  const Value m = b.fma(b.fms(power, 0.5, 0.5), v, power * r);
  return (m / (m + v)) ^ sign_of(x);
}

// a + sqrt(a^2 + 1) - 1 = a + a^2 / (1 + sqrt(a^2 + 1))
Value asinh(Builder& b, Value x) {
  const Value a = b.abs(x);
  const Value excess = b.fma(a, a / (1 + b.sqrt(b.fma(a, a, 1))), a);
  return log1p_or_log_of_double(b, excess, a) | sign_of(x);
}

// x + sqrt(x^2 - 1) - 1 = t + sqrt(t^2 + 2t) with t = x - 1
Value acosh(Builder& b, Value x) {
  const Value t = x - 1;
  return b.select(x < 1, kNaN, log1p_or_log_of_double(b, t + b.sqrt(b.fma(t, t, t + t)), x));
}

// (1 + a) / (1 - a) - 1 = 2a / (1 - a)
Value atanh(Builder& b, Value x) {
  const Value a = b.abs(x);
  return b.select(a > 1, kNaN, (log1p(b, (a + a) / (1 - a)) * 0.5) | sign_of(x));
}

}  // namespace shapejit::math
