// pow(x, y) = +-exp(y log|x|). exp turns the absolute error of its argument into a relative one, so the
// logarithm and the product are carried in two floats.
#include <algorithm>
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

Value is_cheap_exponent(Builder& b, Value y) {
  Value is_cheap = b.mask(false);
  for (const double exponent : kCheapExponents) is_cheap = is_cheap | (y == exponent);
  return is_cheap;
}

// For a constant y the selects fold, and a factor of 1 changes no bit. Taking the reciprocal first keeps each
// step in range wherever the result is, except for -0.5.
Value by_roots_and_products(Builder& b, Value x, Value y) {
  const Value whole = b.round(b.abs(y), ir::Rounding::kDown);
  const Value has_root = b.abs(y) != whole;
  // Unlike a square root, a power takes -0 and -inf as positive.
  const Value given = b.select(has_root, b.select(x == -kInfinity, kInfinity, x + 0.0), x);
  const Value base = b.select(y < 0, 1 / given, given);
  const Value square = base * base;
  const Value odd_factor = b.select((whole == 1) | (whole == 3), base, 1);
  const Value power = b.select(whole >= 2, square, 1) * b.select(whole == 4, square, odd_factor);
  return b.select(y == -0.5, rsqrt(b, given), power * b.select(has_root, b.sqrt(base), 1));
}

}  // namespace

Value pow(Builder& b, Value x, Value y) {
  const std::optional<double> known = b.constant_value(y);
  if (!known) return magnitude(b, x, y) * b.rare(has_sign_bit(x), constant_like(x, 1), kNegativeBase, x, y);

  if (std::ranges::count(kCheapExponents, *known) > 0) return by_roots_and_products(b, x, y);
  // Most of the factor folds, which leaves it cheaper than a branch.
  return magnitude(b, x, y) * b.select(has_sign_bit(x), factor_for_negative(b, x, y), 1);
}

Value pow_as_if_constant(Builder& b, Value x, Value y) {
  if (b.constant_bits(y)) return pow(b, x, y);
  return b.select(is_cheap_exponent(b, y), by_roots_and_products(b, x, y), pow(b, x, y));
}

}  // namespace shapejit::math
