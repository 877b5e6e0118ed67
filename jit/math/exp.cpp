// exp(x) = 2^n exp(r) with x = n log(2) + r. Where permutes allow, n is a multiple of 1/8 or 1/16, and a
// table holds 2 to the power of its fraction; that shortens r and so the polynomial.
#include "math/exp.hpp"

#include <bit>
#include <numbers>
#include <vector>

#include "math/coefficients/exp.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

struct ExpScheme {
  const ir::Table* powers;  // null where n is whole
  Coefficients series;

  int fraction_bits() const {
    return powers == nullptr ? 0 : std::countr_zero(static_cast<unsigned>(powers->size));
  }
};

ExpScheme scheme_for(const Builder& b, Value x) {
  if (x.type() == Type::kF32) return {&kExp8F32Powers, kExp8F32};
  return fits_registers(b, kExp16F64Powers) ? ExpScheme{&kExp16F64Powers, kExp16F64}
                                            : ExpScheme{nullptr, kExp1F64};
}

// The bias is that of two exponent fields, which times_power_of_two() splits n into.
Rounded round_exponent(Builder& b, Value x, double factor, int fraction_bits) {
  return round_product(b, x, factor, fraction_bits, 2 * kExponentBias.of(x));
}

// y * 2^floor(n). One float cannot hold the power when the result is subnormal or nearly overflows.
Value times_power_of_two(Builder& b, Value y, Rounded n, int fraction_bits) {
  if (b.features().exponent_ops) return b.scale(y, n.value);
  const Value fields = b.shift_right_unsigned(n.bits, fraction_bits);
  const Value half = b.shift_right_unsigned(n.bits, fraction_bits + 1);
  return y * from_exponent_field(half) * from_exponent_field(fields - half);
}

// x - n log(2). The first step is exact.
Value less_multiple_of_ln2(Builder& b, Value x, Value n) {
  return b.fnma(n, kLn2Low.of(x), b.fnma(n, kLn2High.of(x), x));
}

Value reconstruct(Builder& b, const ExpScheme& scheme, Rounded n, Value r) {
  const Value power = scheme.powers == nullptr ? constant_like(r, 1) : b.lookup(*scheme.powers, n.bits);
  const Value y = b.fma(r * power, polynomial(b, scheme.series, r), power);
  return times_power_of_two(b, y, n, scheme.fraction_bits());
}

// These tables are offset so that one integer addition scales an entry.
ExpScheme quick_scheme(const Builder& b, Value x) {
  constexpr ByType<ExpScheme> kFine{{&kExp32F32OffsetPowers, kExp32F32}, {&kExp16F64OffsetPowers, kExp16F64}};
  constexpr ByType<ExpScheme> kCoarse{{&kExp8F32OffsetPowers, kExp8F32}, {nullptr, kExp1F64}};
  return fits_registers(b, *kFine.of(x).powers) ? kFine.of(x) : kCoarse.of(x);
}

// 2^n exp(unit * r)
QuickExp quick_factors(Builder& b, const ExpScheme& scheme, Rounded n, Value r, double unit) {
  const Value entry = scheme.powers == nullptr ? constant_like(r, 1) : b.lookup(*scheme.powers, n.bits);
  std::vector<double> series(scheme.series.size() + 1, 1);
  double factor = 1;
  for (std::size_t i = 1; i < series.size(); ++i) series[i] = scheme.series[i - 1] * (factor *= unit);
  return {as_float(as_bits(entry) + (n.bits << (kFractionBits.of(r) - scheme.fraction_bits()))),
          polynomial(b, series, r)};
}

// x + n log(2). The f32 nearest to log(2) happens to be so near that exp(-69) is only 3 ULP the worse for it.
Value plus_multiple_of_ln2(Builder& b, Value x, Value n) {
  const Value rough = b.fma(n, kLn2High.of(x), x);
  return x.type() == Type::kF32 ? rough : b.fma(n, kLn2Low.of(x), rough);
}

// For |r| up to log(2) / 2.
Value expm1_near_zero(Builder& b, Value r) { return b.fma(r, r * polynomial(b, kExpm1.of(r), r), r); }

}  // namespace

Value exp_in_range(Builder& b, Value x) {
  const ExpScheme scheme = scheme_for(b, x);
  const Rounded n = round_exponent(b, x, std::numbers::log2e, scheme.fraction_bits());
  return reconstruct(b, scheme, n, less_multiple_of_ln2(b, x, n.value));
}

Value exp_in_range(Builder& b, Sum x) {
  const ExpScheme scheme = scheme_for(b, x.high);
  const Rounded n = round_exponent(b, x.high, std::numbers::log2e, scheme.fraction_bits());
  return reconstruct(b, scheme, n, less_multiple_of_ln2(b, x.high, n.value) + x.low);
}

Value precise_exp(Builder& b, Sum x) {
  constexpr ByType<ExpScheme> kSchemes{{&kExp8F32Powers, kPreciseExp8F32},
                                       {&kPreciseExp8F64Powers, kPreciseExp8F64}};
  constexpr ByType<const ir::Table*> kCorrections{&kExp8F32Corrections, &kExp8F64Corrections};
  const ExpScheme scheme = kSchemes.of(x.high);
  const Rounded n = round_exponent(b, x.high, std::numbers::log2e, scheme.fraction_bits());
  const Value low = x.low + b.lookup(*kCorrections.of(x.high), n.bits);
  return reconstruct(b, scheme, n, less_multiple_of_ln2(b, x.high, n.value) + low);
}

QuickExp quick_exp_of_minus(Builder& b, Value x) {
  const ExpScheme scheme = quick_scheme(b, x);
  const Rounded n = round_product(b, x, -std::numbers::log2e, scheme.fraction_bits());
  return quick_factors(b, scheme, n, plus_multiple_of_ln2(b, x, n.value), -1);
}

QuickExp quick_exp_of_minus(Builder& b, Sum x) {
  const ExpScheme scheme = quick_scheme(b, x.high);
  const Rounded n = round_product(b, x.high, -std::numbers::log2e, scheme.fraction_bits());
  return quick_factors(b, scheme, n, plus_multiple_of_ln2(b, x.high, n.value) + x.low, -1);
}

QuickExp quick_exp2_of_product(Builder& b, Value x, Value y) {
  const ExpScheme scheme = quick_scheme(b, x);
  const Rounded n = round_product(b, x, y, scheme.fraction_bits());
  return quick_factors(b, scheme, n, b.fms(x, y, n.value), std::numbers::ln2);
}

QuickExp quick_gaussian(Builder& b, Value x) {
  const ExpScheme scheme = quick_scheme(b, x);
  const Rounded n = round_product(b, padded_square(b, x), -std::numbers::log2e / 2, scheme.fraction_bits());
  // The multiple is exact, so the square is rounded only once little of it is left.
  const Value rough = b.fma(x, x, b.fma(n.value, 2 * kLn2Short.of(x), kNegligible));
  return quick_factors(b, scheme, n, b.fma(n.value, 2 * kLn2ShortRest.of(x), rough), -0.5);
}

Value times_exp(Builder& b, Value factor, Sum x) {
  const Rounded n = round_exponent(b, x.high, std::numbers::log2e, 0);
  const Value r = b.fnma(n.value, kLn2High.of(factor), x.high) + b.fnma(n.value, kLn2Low.of(factor), x.low);
  return times_power_of_two(b, b.fma(factor, expm1_near_zero(b, r), factor), n, 0);
}

// expm1(x) = 2^n expm1(r) + (2^n - 1), with a whole n: a table's rounding would not survive the subtraction.
Value scaled_expm1(Builder& b, Value x, int halvings) {
  const Rounded n = round_product(b, x, std::numbers::log2e, 0, kExponentBias.of(x) - halvings);
  const Value power = from_exponent_field(n.bits);
  const double one = 1.0 / (1 << halvings);
  return b.fma(power, expm1_near_zero(b, less_multiple_of_ln2(b, x, n.value)), power - one);
}

Value exp(Builder& b, Value x) { return exp_in_range(b, clamp(b, x, exp_floor(b, x), kExpLimit.of(x))); }

Value exp2(Builder& b, Value x) {
  const Value inside =
      clamp(b, x, exp_floor(b, x) * std::numbers::log2e, kExpLimit.of(x) * std::numbers::log2e);
  const ExpScheme scheme = scheme_for(b, x);
  const Rounded n = round_exponent(b, inside, 1, scheme.fraction_bits());
  return reconstruct(b, scheme, n, (inside - n.value) * std::numbers::ln2);
}

Value expm1(Builder& b, Value x) {
  constexpr double kRoundsToMinusOne = -40;
  constexpr ByType<double> kJustOverflows{88.9, 709.9};
  const Value half = scaled_expm1(b, clamp(b, x, kRoundsToMinusOne, kJustOverflows.of(x)), 1);
  return b.select(b.abs(x) < kNegligible, x, half + half);
}

}  // namespace shapejit::math
