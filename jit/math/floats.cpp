#include "math/floats.hpp"

#include <cmath>

namespace shapejit::math {
namespace {

double power_of_two(int n) { return std::ldexp(1.0, n); }

Decomposed decompose_normal(Builder& b, Value x) {
  const int fraction_bits = kFractionBits.of(x);
  const Value fraction_mask = b.from_bits(x.type(), (std::uint64_t{1} << fraction_bits) - 1);
  // The exponent field goes into the fraction of a large float, because AVX2 cannot convert an i64.
  const double large = power_of_two(fraction_bits);
  const Value field = as_float(b.shift_right_unsigned(as_bits(x), fraction_bits)) | large;
  return {(x & fraction_mask) | 1.0, field - (large + kExponentBias.of(x))};
}

}  // namespace

Rounded round_product(Builder& b, Value x, double factor, int fraction_bits, int bias) {
  const double shifter = 1.5 * power_of_two(kFractionBits.of(x) - fraction_bits) + bias;
  const Value shifted = factor == 1 ? x + shifter : b.fma(x, factor, shifter);
  return {shifted - shifter, as_bits(shifted)};
}

Value scale(Builder& b, Value x, Value n) {
  if (b.features().exponent_ops) return b.scale(x, n);
  // In two halves, of which the first leaves x normal.
  const int bias = kExponentBias.of(x);
  const Value fields = round_product(b, clamp(b, n, 4 - 2 * bias, 2 * bias - 4), 1, 0, 2 * bias).bits;
  const Value half = b.shift_right_unsigned(fields, 1);
  return x * from_exponent_field(half) * from_exponent_field(fields - half);
}

Decomposed decompose(Builder& b, Value x) {
  if (b.features().exponent_ops) return {b.mantissa(x), b.exponent(x)};
  constexpr int kBoost = 64;  // binades that make any subnormal normal
  const Value a = b.abs(x);
  const Value subnormal = a < kMinNormal.of(x);
  const auto [mantissa, boosted] = decompose_normal(b, b.select(subnormal, a * power_of_two(kBoost), a));
  const Value exponent = b.select(subnormal, boosted - kBoost, boosted);
  return {mantissa, b.select(a < kInfinity, b.select(a == 0, -kInfinity, exponent), a)};
}

QuicklyDecomposed decompose_quickly(Builder& b, Value x) {
  if (b.features().exponent_ops) return {decompose(b, x), b.mask(false)};
  // One more in the exponent field carries inf and NaN into the sign, so one comparison checks both ends.
  const std::int64_t binade = std::int64_t{1} << kFractionBits.of(x);
  return {decompose_normal(b, x), as_bits(x) + binade < 2 * binade};
}

}  // namespace shapejit::math
