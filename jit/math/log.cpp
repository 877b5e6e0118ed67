// log(m 2^e) = e log(2) + log(m), in one of two ways.
//
// Where a permute reaches 32 entries, log(m) = log1p(r) - log(inverse) with r = m * inverse - 1, and a table
// gives a number near 1 / m. The tables are made so that r and the head of the other terms are exact.
//
// Elsewhere a division shortens the series by more than a small table would: log(m / c) = 2 atanh(s) with
// s = (m - c) / (m + c).
#include "math/log.hpp"

#include <bit>
#include <numbers>

#include "math/coefficients/log.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

struct LogScheme {
  LogTables tables;
  Coefficients series;
};

constexpr ByType<LogScheme> kLogSchemes{{kLog32F32, kLog32F32Series}, {kLog16F64, kLog16F64Series}};
// The rounding of the cubic term must vanish beside 1 / kExpLimit, which takes a short r whatever it costs.
constexpr ByType<LogScheme> kPreciseSchemes{{kLog32F32, kPow32F32Series}, {kLog32F64, kPow32F64Series}};

bool uses_tables(const Builder& b) { return fits_registers(b, kLog32F32Inverse); }

// log|x| = head + rest + log1p(r)
struct LogTerms {
  Value head;
  Value rest;
  Value r;
};

Value index_in(Builder& b, const LogTables& tables, Value mantissa) {
  const int index_bits = std::countr_zero(static_cast<unsigned>(tables.inverse->size));
  return b.shift_right_unsigned(as_bits(mantissa), kFractionBits.of(mantissa) - index_bits);
}

LogTerms terms_of(Builder& b, const LogTables& tables, Decomposed x) {
  const auto [m, e] = x;
  const Value index = index_in(b, tables, m);
  return {.head = b.fma(e, kLn2Head.of(m), b.lookup(*tables.head, index)),
          .rest = b.fma(e, kLn2Rest.of(m), b.lookup(*tables.rest, index)),
          .r = b.fms(m, b.lookup(*tables.inverse, index), 1)};
}

enum class Base : std::uint8_t { kE, kTwo, kTen };

// In f32, the natural logarithm can afford to round r and the head.
Value short_log(Builder& b, Decomposed x) {
  const Value index = index_in(b, kShortLog32F32, x.mantissa);
  const Value r = b.fms(x.mantissa, b.lookup(*kShortLog32F32.inverse, index), 1);
  const Value head = b.fma(x.exponent, std::numbers::ln2, b.lookup(*kShortLog32F32.head, index));
  return head + b.fma(r, r * polynomial(b, kLog32F32Series, r), r);
}

Value log_by_tables(Builder& b, Decomposed x, Base base) {
  if (base == Base::kE && x.mantissa.type() == Type::kF32) return short_log(b, x);
  const LogScheme scheme = kLogSchemes.of(x.mantissa);
  const auto [head, rest, r] = terms_of(b, scheme.tables, x);
  const Value tail = r + b.fma(r * r, polynomial(b, scheme.series, r), rest);
  if (base == Base::kE) return head + tail;
  // The head is converted exactly, so that a power of the base gives a whole number.
  const double high = (base == Base::kTwo ? kLog2EHigh : kLog10EHigh).of(r);
  const double low = (base == Base::kTwo ? kLog2ELow : kLog10ELow).of(r);
  return b.fma(head, high,
               b.fma(head, low, tail * (base == Base::kTwo ? std::numbers::log2e : std::numbers::log10e)));
}

// With f = m - 1, which is exact, 2s = f - s f. So the rounding of s touches only the smaller term.
Value log_by_division(Builder& b, Decomposed x, Base base) {
  const auto [m, e] = x;
  const Value f = m - 1;
  const Value s = f / (m + 1);
  const Value slope = b.fms(s * s, polynomial(b, kLogOfQuotient.of(m), s * s), f);
  const Value log_of_mantissa = b.fma(s, slope, f);
  if (base == Base::kTwo) return b.fma(log_of_mantissa, std::numbers::log2e, e);
  if (base == Base::kTen)
    return b.fma(e, kLog10Of2High.of(m),
                 b.fma(log_of_mantissa, std::numbers::log10e, e * kLog10Of2Low.of(m)));
  if (m.type() == Type::kF32) return b.fma(e, std::numbers::ln2, log_of_mantissa);
  return b.fma(e, kLn2Head.f64, f + b.fma(s, slope, e * kLn2Rest.f64));
}

constexpr double kLowestAboutOne = std::numbers::sqrt2 / 2;

template <Base kBase>
Value log_of_anything(Builder& b, Value x, Value /*unused*/) {
  return b.select(x < 0, kNaN, log_by_division(b, decompose(b, x, kLowestAboutOne), kBase));
}

template <Base kBase>
Value logarithm(Builder& b, Value x) {
  if (uses_tables(b)) return log_by_tables(b, {b.mantissa(x, ir::Negative::kNaN), b.exponent(x)}, kBase);
  static constexpr ir::RarePath kNotPositiveNormal{"log", log_of_anything<kBase>};
  const Value usual = log_by_division(b, decompose_normal(b, x, kLowestAboutOne), kBase);
  return b.rare(is_not_positive_normal(x), usual, kNotPositiveNormal, x);
}

// head + r - r^2 / 2 is summed with its rounding errors kept.
PreciseLog precise_log_by_tables(Builder& b, Decomposed x) {
  const LogScheme scheme = kPreciseSchemes.of(x.mantissa);
  const auto [head, rest, r] = terms_of(b, scheme.tables, x);
  const Value linear = head + r;
  const Value minus_half_r = r * -0.5;
  const Value quadratic = b.fma(minus_half_r, r, linear);
  const Value lost = (head - linear + r) + b.fma(minus_half_r, r, linear - quadratic);
  const Value low = b.fma(r * r * r, polynomial(b, scheme.series, r), lost + rest);
  return {.sum = {quadratic, low}, .rough = linear};
}

// The center c is m rounded to eighths, and what the division for 2s loses is found by a second one.
PreciseLog precise_log_by_division(Builder& b, Decomposed x) {
  constexpr ByType<const ir::Table*> kHeads{&kLogOfCenterF32Head, &kLogOfCenterF64Head};
  constexpr ByType<const ir::Table*> kRests{&kLogOfCenterF32Rest, &kLogOfCenterF64Rest};
  const auto [m, e] = x;
  const Rounded center = round_product(b, m, 1, 3);
  const Value gap = m - center.value;
  const Value mean = b.fma(gap, 0.5, center.value);
  const Value s = gap / mean;
  const Value lost_by_s = b.fnma(s, gap * 0.5, b.fnma(s, center.value, gap)) / mean;
  const Value head = b.fma(e, kLn2Head.of(m), b.lookup(*kHeads.of(m), center.bits));
  const Value rest = b.fma(e, kLn2Rest.of(m), b.lookup(*kRests.of(m), center.bits));
  const Value linear = head + s;
  const Value lost = (head - linear + s) + rest + lost_by_s;
  return {.sum = {linear, b.fma(s * s * s, polynomial(b, kLogNearCenter.of(m), s * s), lost)},
          .rough = linear};
}

}  // namespace

double lowest_for_precise_log(const Builder& b) { return uses_tables(b) ? 1 : 31.0 / 32; }

PreciseLog precise_log(Builder& b, Decomposed x) {
  return uses_tables(b) ? precise_log_by_tables(b, x) : precise_log_by_division(b, x);
}

Value corrected_log(Builder& b, Value u, Value numerator, Value denominator) {
  const Value correction = numerator / denominator;
  return log(b, u) + b.select(b.abs(correction) < 1, correction, 0);  // not 0 / 0, nor the NaN of inf - inf
}

Value log1p_of_fraction(Builder& b, Value y) {
  return odd_polynomial(b, kLog1pOfFraction.of(y), y / b.fma(y, 0.5, 1));
}

Value log(Builder& b, Value x) { return logarithm<Base::kE>(b, x); }
Value log2(Builder& b, Value x) { return logarithm<Base::kTwo>(b, x); }
Value log10(Builder& b, Value x) { return logarithm<Base::kTen>(b, x); }

// log1p(x) = log(u) + (x - (u - 1)) / u with u = 1 + x: the second term returns what rounding u lost.
Value log1p(Builder& b, Value x) {
  const Value u = x + 1;
  return corrected_log(b, u, x - (u - 1), u) | sign_of(x);  // keeps -0
}

Value xlogy(Builder& b, Value x, Value y) { return b.select((x == 0) & (y == y), 0, x * log(b, y)); }

}  // namespace shapejit::math
