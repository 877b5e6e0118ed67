#include "math/coefficients/inverse_trig.hpp"

#include <numbers>

#include "math/math.hpp"

namespace shapejit::math {
namespace {

constexpr double kPi = std::numbers::pi;

// The polynomial reaches 1/2. Past it, acos(a) = 2 asin(sqrt((1 - a) / 2)).
struct Arcsine {
  Value is_folded;
  Value angle;  // asin|x|, or acos|x| / 2 where folded
};

Arcsine arcsine(Builder& b, Value x) {
  const Value a = b.abs(x);
  const Value is_folded = a > 0.5;
  const Value square = b.select(is_folded, b.fnma(a, 0.5, 0.5), padded_square(b, a));
  const Value sine = b.select(is_folded, b.sqrt(square), a);
  return {is_folded, b.fma(sine, square * polynomial(b, kAsin.of(x), square), sine)};
}

// The angle in the first quadrant whose tangent, or where it is steep whose cotangent, is a ratio up to 1.
Value first_quadrant(Builder& b, Value ratio, Value is_steep) {
  // A quotient has half the terms, but AVX-512 divides no more lanes in a cycle than AVX2 does.
  const bool divides = ratio.type() == Type::kF64 && !b.features().exponent_ops;
  const Value angle =
      divides ? odd_rational(b, kAtanRationalF64, ratio) : odd_polynomial(b, kAtan.of(ratio), ratio);
  return b.select(is_steep, kPi / 2 - angle, angle);
}

}  // namespace

Value asin(Builder& b, Value x) {
  const auto [is_folded, angle] = arcsine(b, x);
  return b.select(is_folded, b.fnma(angle, 2, kPi / 2), angle) | sign_of(x);
}

Value acos(Builder& b, Value x) {
  const auto [is_folded, angle] = arcsine(b, x);
  const Value folded = b.select(x < 0, b.fnma(angle, 2, kPi), angle + angle);
  return b.select(is_folded, folded, kPi / 2 - (angle | sign_of(x)));
}

Value atan(Builder& b, Value x) {
  const Value a = b.abs(x);
  return first_quadrant(b, b.min(1, a) / b.max(1, a), a > 1) | sign_of(x);
}

Value atan2(Builder& b, Value y, Value x) {
  const Value run = b.abs(x);
  const Value rise = b.abs(y);
  // In this order a NaN on either side reaches the ratio.
  const Value shorter = b.min(run, rise);
  const Value longer = b.max(rise, run);
  // Two zeros lie on the axis, and two infinities on the diagonal.
  const Value ratio = b.select(run == rise, b.select(run == 0, 0, constant_like(x, 1)), shorter / longer);
  const Value angle = first_quadrant(b, ratio, rise > run);
  return b.select(has_sign_bit(x), kPi - angle, angle) | sign_of(y);
}

}  // namespace shapejit::math
