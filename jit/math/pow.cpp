// pow(x, y) = +-exp(y log|x|). exp turns the absolute error of its argument into a relative one, so the
// logarithm and the product are carried in two floats.
#include <optional>

#include "math/exp.hpp"
#include "math/log.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

Sum product(Builder& b, Value y, Sum logarithm) {
  const Value small = y * logarithm.low;
  const Value high = b.fma(y, logarithm.high, small);
  return {high, b.fms(y, logarithm.high, high) + small};
}

Value is_in_range(Builder& b, Sum exponent) { return b.abs(exponent.high) < kExpLimit.of(exponent.high); }

// |x|^y for any x and y.
Value any_magnitude(Builder& b, Value x, Value y) {
  const PreciseLog logarithm = precise_log(b, decompose(b, x, lowest_for_precise_log(b)));
  const Sum exponent = product(b, y, logarithm.sum);
  const Value rough = y * logarithm.rough;
  const Value extreme = b.select(rough < 0, 0, rough * kInfinity);
  const Value result = b.select(is_in_range(b, exponent), precise_exp(b, exponent), extreme);
  return b.select((b.abs(x) == 1) | (y == 0), 1, result);
}

// What |x|^y is multiplied by for an x with its sign bit set: 1, -1 or NaN.
Value factor_for_negative(Builder& b, Value x, Value y) {
  const Value has_no_real_power = b.and_not((x < 0) & (x > -kInfinity), is_integer(b, y));
  return b.select(has_no_real_power, kNaN, b.select(is_odd(b, y), -1, constant_like(x, 1)));
}

constexpr ir::RarePath kAnyMagnitude{"pow.magnitude", any_magnitude};
constexpr ir::RarePath kNegativeBase{"pow.sign", factor_for_negative};

Value magnitude(Builder& b, Value x, Value y) {
  const bool decomposes_all = b.features().exponent_ops;
  const double lowest = lowest_for_precise_log(b);
  const Decomposed parts = decomposes_all ? decompose(b, x, lowest) : decompose_normal(b, b.abs(x), lowest);
  const Sum exponent = product(b, y, precise_log(b, parts).sum);
  const Value usual = precise_exp(b, exponent);
  const Value fails = decomposes_all ? b.mask(false) : is_not_positive_normal(b.abs(x));
  return b.rare(fails | ~is_in_range(b, exponent), usual, kAnyMagnitude, x, y);
}

std::optional<Value> by_arithmetic(Builder& b, Value x, double y) {
  if (y == 0) return constant_like(x, 1);
  if (y == 1) return x;
  if (y == 2) return x * x;
  if (y == 3) return x * x * x;
  if (y == -1) return 1 / x;
  if (y != 0.5 && y != -0.5) return std::nullopt;
  // Unlike a square root, a power takes -0 and -inf as positive.
  const Value base = b.select(x == -kInfinity, kInfinity, x + 0.0);
  return y > 0 ? b.sqrt(base) : rsqrt(b, base);
}

}  // namespace

Value pow(Builder& b, Value x, Value y) {
  const std::optional<double> known = b.constant_value(y);
  if (!known) return magnitude(b, x, y) * b.rare(has_sign_bit(x), constant_like(x, 1), kNegativeBase, x, y);
  if (const std::optional<Value> result = by_arithmetic(b, x, *known)) return *result;
  // Most of the factor folds, which leaves it cheaper than a branch.
  return magnitude(b, x, y) * b.select(has_sign_bit(x), factor_for_negative(b, x, y), 1);
}

}  // namespace shapejit::math
