// The error function and gelu. A tail is a Gaussian times a slowly changing factor, each to full relative
// precision; 1 - erf would lose all of it.
#include "math/coefficients/erf.hpp"

#include <numbers>

#include "math/coefficients/normal.hpp"
#include "math/exp.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

// Where exp(-a^2) has underflowed to 0.
constexpr ByType<double> kErfcLimit{10.5, 27.5};
// Where the normal tail is cut to 0: far below any gelu that matters, but short of subnormals, which are
// slow.
constexpr ByType<double> kNormalLimit{kScaledTail32F32.limit, kScaledTail16F64.limit};
// Where exp(-a^2 / 2) is 2^-127.
constexpr double kGaussianLimitF32 = 13.2687;

// erfcx(a) = exp(a^2) erfc(a) is within 30% of 1 / (1 + 2a), and the rest is smooth in u = a / (a + 3).
Value erfcx(Builder& b, Value a) {
  const Value u = a / (a + 3);
  const Value excess = u * polynomial(b, kErfcx.of(a), u - 0.5);
  const Value inverse = 1 / b.fma(a, 2, 1);
  const Value estimate = b.fma(excess, inverse, inverse);
  const Value residual = b.fnma(estimate, a + a, 1) + (excess - estimate);
  return b.fma(residual, inverse, estimate);
}

// The standard normal distribution at -|x|: Phi(-a) = gaussian * factor.
struct NormalTail {
  Value a;
  Value gaussian;  // exp(-a^2 / 2)
  Value factor;    // 0 at the limit
};

Value tail_factor(Builder& b, Value a) {
  constexpr ByType<const Piecewise*> kPieces{&kScaledTail32F32, &kScaledTail16F64};
  if (fits_registers(b, *kPieces.of(a)->center)) return piecewise(b, *kPieces.of(a), a);
  const Value factor =
      a.type() == Type::kF32 ? rational(b, kScaledTailF32, a) : erfcx(b, a * (std::numbers::sqrt2 / 2)) * 0.5;
  return b.select(a >= kNormalLimit.of(a), 0, factor);
}

NormalTail normal_tail(Builder& b, Value x) {
  const Value a = b.min(kNormalLimit.of(x), b.abs(x));
  const Value factor = tail_factor(b, b.abs(x));
  return {a, exp_in_range(b, padded_product(b, a * -0.5, a)), factor};
}

}  // namespace

Value erf(Builder& b, Value x) {
  const Piecewise& pieces = x.type() == Type::kF32 ? kErf32F32 : kErf16F64;
  if (fits_registers(b, *pieces.center)) return piecewise(b, pieces, b.abs(x)) ^ sign_of(x);
  if (x.type() == Type::kF64) return piecewise(b, kErf4F64, b.abs(x)) ^ sign_of(x);
  // As the sine of an angle whose tangent is y, erf levels off however roughly y grows.
  constexpr double kRoundsToOne = 6;
  const Value inside = clamp(b, x, -kRoundsToOne, kRoundsToOne);
  const Value y = b.fma(inside, polynomial(b, kErfTangentF32, padded_square(b, inside)), inside);
  return y / b.sqrt(b.fma(y, y, 1));
}

Value erfc(Builder& b, Value x) {
  const Value a = b.min(kErfcLimit.of(x), b.abs(x));
  const Value tail = times_exp(b, erfcx(b, a), padded_product(b, -a, a));
  return b.select(x < 0, 2 - tail, tail);
}

// x Phi(x) = max(x, 0) - |x| Phi(-|x|)
Value gelu(Builder& b, Value x) {
  if (x.type() == Type::kF32 && fits_registers(b, *kNormalTail32F32.center)) {
    // Over so short a piece, the logarithm of the tail changes little enough for one float to hold it.
    const auto [a, t, slope, at_center] = piece_at(b, kNormalTail32F32, b.abs(x));
    const auto [power, series] = quick_exp2_of_product(b, slope, t);
    return b.fnma(a * at_center * power, series, b.max(-0.0, x));
  }
  if (x.type() == Type::kF32) {
    const Value a = b.min(kGaussianLimitF32, b.abs(x));
    const Value factor = rational(b, kScaledTailF32, a);
    const auto [power, series] = quick_gaussian(b, a);
    return b.fnma(a * power * factor, series, b.max(-0.0, x));
  }
  const auto [a, gaussian, factor] = normal_tail(b, x);
  return b.fnma(a * factor, gaussian, b.max(-0.0, x));
}

// Phi(x) + x phi(x), whose values at x and -x add up to 1.
Value gelu_derivative(Builder& b, Value x) {
  constexpr double kPeakDensity = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const auto [a, gaussian, factor] = normal_tail(b, x);
  const Value on_the_left = b.select(factor == 0, -0.0, gaussian * b.fnma(a, kPeakDensity, factor));
  return b.select(x > 0, 1 - on_the_left, on_the_left);
}

}  // namespace shapejit::math
