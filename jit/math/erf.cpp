// The error function and gelu. A tail is a Gaussian times a slowly changing factor, each to full relative
// precision; 1 - erf would lose all of it.
#include "math/coefficients/erf.hpp"

#include <numbers>

#include "math/exp.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

// Where exp(-a^2) has underflowed to 0.
constexpr ByType<double> kErfcLimit{10.5, 27.5};
// Where the normal tail is cut to 0: far below any gelu that matters, but short of subnormals, which are
// slow.
constexpr ByType<double> kNormalLimit{kNormalTail32.limit, 37};
static_assert(kNormalTail8.limit == kNormalTail32.limit);

// erfcx(a) = exp(a^2) erfc(a) is within 30% of 1 / (1 + 2a), and the rest is smooth in u = a / (a + 3).
Value erfcx(Builder& b, Value a) {
  const Value u = a / (a + 3);
  const Value excess = u * polynomial(b, kErfcx.of(a), u - 0.5);
  const Value inverse = 1 / b.fma(a, 2, 1);
  const Value estimate = b.fma(excess, inverse, inverse);
  const Value residual = b.fnma(estimate, a + a, 1) + (excess - estimate);
  return b.fma(residual, inverse, estimate);
}

Value erfc_of_magnitude(Builder& b, Value x) {
  const Value a = b.min(kErfcLimit.of(x), b.abs(x));
  return times_exp(b, erfcx(b, a), padded_product(b, -a, a));
}

// The standard normal distribution at -|x|: Phi(-a) = gaussian * factor.
struct NormalTail {
  Value a;
  Value gaussian;  // exp(-a^2 / 2)
  Value factor;    // 0 at the limit
};

NormalTail normal_tail(Builder& b, Value x) {
  const Value a = b.min(kNormalLimit.of(x), b.abs(x));
  const Value factor =
      x.type() == Type::kF32
          ? piecewise(b, best_of(b, kNormalTail32, kNormalTail8), b.abs(x))
          : b.select(a == kNormalLimit.f64, 0, erfcx(b, a * (std::numbers::sqrt2 / 2)) * 0.5);
  return {a, exp_in_range(b, padded_product(b, a * -0.5, a)), factor};
}

}  // namespace

Value erf(Builder& b, Value x) {
  const Value a = b.abs(x);
  if (x.type() == Type::kF32) return piecewise(b, best_of(b, kErf32, kErf8), a) | sign_of(x);
  constexpr double kRoundsToOne = 6;
  const Value near_zero = b.fma(a, polynomial(b, kErfNearZeroF64, padded_square(b, a)), a);
  return b.select(a < 1, near_zero, 1 - erfc_of_magnitude(b, b.min(kRoundsToOne, a))) | sign_of(x);
}

Value erfc(Builder& b, Value x) {
  const Value tail = erfc_of_magnitude(b, x);
  return b.select(x < 0, 2 - tail, tail);
}

// x Phi(x) = max(x, 0) - |x| Phi(-|x|)
Value gelu(Builder& b, Value x) {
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
