// The activations that are made of the logistic function. Each is written in exp(x) or exp(-x), with x
// clamped where the function has met its limits.
#include "math/coefficients/logistic.hpp"

#include <cmath>
#include <numbers>

#include "math/exp.hpp"
#include "math/log.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

// From here on, even 1 + x exp(-x) rounds to 1.
constexpr double kSaturation = 42;

// In place of a lower x, so that x * 0 is no NaN at -inf.
Value above_underflow(Builder& b, Value x) { return b.max(exp_floor(b, x), x); }
Value unsaturated(Builder& b, Value x) { return b.min(kSaturation, above_underflow(b, x)); }

// 1 + exp(-x), which is inf at the floor.
Value logistic_divisor(Builder& b, QuickExp decay) { return b.fma(decay.power, decay.series, 1); }

Value above_logistic_floor(Builder& b, Value x) { return b.max(kLogisticFloor.of(x), x); }

Value logistic_divisor(Builder& b, Value x) {
  return logistic_divisor(b, quick_exp_of_minus(b, b.min(kSaturation, above_logistic_floor(b, x))));
}

// The derivative of x sigmoid(u(x)), from exp(u) and x u'.
Value gated_derivative(Value odds, Value x_times_slope) {
  const Value total = odds + 1;
  return odds * (x_times_slope + 1 + odds) / (total * total);
}

// gelu's tanh form is x sigmoid(u) with u = x (linear + cubic x^2). Here u passes kSaturation.
constexpr double kGeluSaturation = 7.5;

// In place of a lower x, the one at which u is a little under exp_floor().
Value above_gelu_underflow(Builder& b, Value x) {
  return b.max(std::cbrt(exp_floor(b, x) / kGeluCubicHigh.f64), x);
}

// u in two floats, because exp magnifies its rounding a hundredfold.
Sum gelu_logit(Builder& b, Value x) {
  const double cubic = kGeluCubicHigh.of(x);
  const double linear = kGeluLinearHigh.of(x);
  const Sum square = padded_product(b, x, x);
  const Value bracket = b.fma(square.high, cubic, linear);
  const Value lost = b.fma(square.high, cubic, linear - bracket);
  const Value from_constants = b.fma(square.high, kGeluCubicLow.of(x), kGeluLinearLow.of(x));
  const Value bracket_low = b.fma(square.low, cubic, lost) + from_constants;
  const Sum u = padded_product(b, x, bracket);
  return {u.high, b.fma(x, bracket_low, u.low)};
}

// log(1 + exp(-gap)) for a gap that is not negative.
Value log1p_of_decay(Builder& b, Value gap) {
  return log1p_of_fraction(b, exp_in_range(b, above_underflow(b, -gap)));
}

// -|x - y|, but 0 for equal infinities. What the subtraction rounds off is kept, since exp magnifies it.
Sum minus_gap(Builder& b, Value x, Value y, double lowest) {
  const Value larger = b.max(x, y);
  const Value smaller = b.min(y, x);  // in this order a NaN on either side reaches the difference
  const Value high = smaller - larger;
  const Value taken = smaller - high;
  const Value low = (smaller - (high + taken)) + (taken - larger);
  return {b.select(x == y, 0, b.max(lowest, high)), b.select(high > lowest, low, 0)};
}

}  // namespace

Value sigmoid(Builder& b, Value x) { return 1 / logistic_divisor(b, x); }

Value silu(Builder& b, Value x) { return above_logistic_floor(b, x) / logistic_divisor(b, x); }

Value silu_derivative(Builder& b, Value x) {
  return gated_derivative(exp_in_range(b, unsaturated(b, x)), unsaturated(b, x));
}

// tanh(log(1 + e)) = w / (w + 2) with w = e (e + 2)
Value mish(Builder& b, Value x) {
  const Value e = exp_in_range(b, unsaturated(b, x));
  const Value w = b.fma(e, e, e + e);
  return above_underflow(b, x) * (w / (w + 2));
}

Value gelu_tanh(Builder& b, Value x) {
  const Value above = b.max(kGeluTanhFloor.of(x), x);
  return above / logistic_divisor(b, quick_exp_of_minus(b, gelu_logit(b, b.min(kGeluSaturation, above))));
}

Value gelu_tanh_derivative(Builder& b, Value x) {
  const Value inside = b.min(kGeluSaturation, above_gelu_underflow(b, x));
  const double linear = kGeluLinearHigh.f64 + kGeluLinearLow.f64;
  return gated_derivative(exp_in_range(b, gelu_logit(b, inside)),
                          inside * b.fma(padded_square(b, inside), 3 * kGeluCubicHigh.f64, linear));
}

Value softplus(Builder& b, Value x) { return b.max(0, x) + log1p_of_decay(b, b.abs(x)); }

Value log_sigmoid(Builder& b, Value x) { return b.min(-0.0, x) - log1p_of_decay(b, b.abs(x)); }

// log(x / (1 - x)), corrected for both roundings: near 1/2 they are all that the result has.
Value logit(Builder& b, Value x) {
  const Value complement = 1 - x;
  const Value lost = (1 - complement) - x;
  const Value odds = x / complement;
  const Value residual = b.fnma(odds, lost, b.fnma(odds, complement, x));
  return corrected_log(b, odds, residual, x);
}

Value logaddexp(Builder& b, Value x, Value y) {
  return b.max(x, y) + log1p_of_fraction(b, exp_in_range(b, minus_gap(b, x, y, exp_floor(b, x))));
}

Value logaddexp2(Builder& b, Value x, Value y) {
  const Sum gap = minus_gap(b, x, y, exp_floor(b, x) * std::numbers::log2e);
  const Value rough = exp2(b, gap.high);
  const Value decay = b.fma(rough, gap.low * std::numbers::ln2, rough);
  return b.select(x == y, x + 1, b.fma(log1p_of_fraction(b, decay), std::numbers::log2e, b.max(x, y)));
}

}  // namespace shapejit::math
