#include "math/floats.hpp"

#include <cmath>

namespace shapejit::math {
namespace {

double power_of_two(int n) { return std::ldexp(1.0, n); }

}  // namespace

Rounded round_product(Builder& b, Value x, Term factor, int fraction_bits, int bias) {
  const double shifter = 1.5 * power_of_two(kFractionBits.of(x) - fraction_bits) + bias;
  const Value shifted = b.fma(x, factor, shifter);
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

Decomposed decompose(Builder& b, Value x, double lowest) {
  if (b.features().exponent_ops && lowest == 1) return {b.mantissa(x), b.exponent(x)};
  constexpr int kBoost = 64;  // binades that make any subnormal normal
  const Value a = b.abs(x);
  const Value subnormal = a < kMinNormal.of(x);
  const auto [mantissa, boosted] =
      decompose_normal(b, b.select(subnormal, a * power_of_two(kBoost), a), lowest);
  const Value exponent = b.select(subnormal, boosted - kBoost, boosted);
  return {mantissa, b.select(a < kInfinity, b.select(a == 0, -kInfinity, exponent), a)};
}

Decomposed decompose_normal(Builder& b, Value x, double lowest) {
  const int fraction_bits = kFractionBits.of(x);
  const Value lowest_bits = as_bits(constant_like(x, lowest));
  // Over the lowest mantissa, the fraction field holds the rest of the mantissa, and the bits above the
  // exponent.
  const Value excess = as_bits(x) - lowest_bits;
  const Value mantissa = as_float((excess & ((std::int64_t{1} << fraction_bits) - 1)) + lowest_bits);
  if (x.type() == Type::kF32) return {mantissa, b.convert(excess >> fraction_bits, Type::kF32)};
  // AVX2 cannot convert an i64, so the exponent's 12 bits go into the fraction of a large float, offset by
  // half.
  const double large = power_of_two(fraction_bits) + 2048;
  return {mantissa, (as_float(b.shift_right_unsigned(excess, fraction_bits)) ^ large) - large};
}

// One more in the exponent field carries inf and NaN into the sign, so one comparison checks both ends.
Value is_not_positive_normal(Value x) {
  const std::int64_t binade = std::int64_t{1} << kFractionBits.of(x);
  return as_bits(x) + binade < 2 * binade;
}

}  // namespace shapejit::math
