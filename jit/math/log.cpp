// log(m 2^e) = e log(2) - log(inverse) + log1p(r) with r = m * inverse - 1, where a table gives a number near
// 1 / m. The tables are made so that r and the head of the first two terms are exact.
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

LogScheme log_scheme(const Builder& b, Value x) {
  constexpr ByType<LogScheme> kFine{{kLog32F32, kLog32F32Series}, {kLog16F64, kLog16F64Series}};
  constexpr ByType<LogScheme> kCoarse{{kLog8F32, kLog8F32Series}, {kLog4F64, kLog4F64Series}};
  return fits_registers(b, *kFine.of(x).tables.inverse) ? kFine.of(x) : kCoarse.of(x);
}

// The rounding of the cubic term must vanish beside 1 / kExpLimit, which takes a short r whatever it costs.
LogScheme precise_scheme(const Builder& b, Value x) {
  if (x.type() == Type::kF64) return {kLog32F64, kPow32F64Series};
  return fits_registers(b, kLog32F32Inverse) ? LogScheme{kLog32F32, kPow32F32Series}
                                             : LogScheme{kLog16F32, kPow16F32Series};
}

// log|x| = head + rest + log1p(r)
struct LogTerms {
  Value head;
  Value rest;
  Value r;
};

LogTerms terms_of(Builder& b, const LogTables& tables, Decomposed x) {
  const auto [m, e] = x;
  const int index_bits = std::countr_zero(static_cast<unsigned>(tables.inverse->size));
  const Value index = b.shift_right_unsigned(as_bits(m), kFractionBits.of(m) - index_bits);
  return {.head = b.fma(e, kLn2Head.of(m), b.lookup(*tables.head, index)),
          .rest = b.fma(e, kLn2Rest.of(m), b.lookup(*tables.rest, index)),
          .r = b.fms(m, b.lookup(*tables.inverse, index), 1)};
}

enum class Base : std::uint8_t { kE, kTwo, kTen };

Value log_of_magnitude(Builder& b, Decomposed x, Base base) {
  const LogScheme scheme = log_scheme(b, x.mantissa);
  const auto [head, rest, r] = terms_of(b, scheme.tables, x);
  const Value tail = r + b.fma(r * r, polynomial(b, scheme.series, r), rest);
  if (base == Base::kE) return head + tail;
  // The head is converted exactly, so that a power of the base gives a whole number.
  const double high = (base == Base::kTwo ? kLog2EHigh : kLog10EHigh).of(r);
  const double low = (base == Base::kTwo ? kLog2ELow : kLog10ELow).of(r);
  return b.fma(head, high,
               b.fma(head, low, tail * (base == Base::kTwo ? std::numbers::log2e : std::numbers::log10e)));
}

template <Base kBase>
Value log_of_anything(Builder& b, Value x, Value /*unused*/) {
  return b.select(x < 0, kNaN, log_of_magnitude(b, decompose(b, x), kBase));
}

template <Base kBase>
Value logarithm(Builder& b, Value x) {
  if (b.features().exponent_ops) return log_of_anything<kBase>(b, x, x);
  static constexpr ir::RarePath kNotPositiveNormal{"log", log_of_anything<kBase>};
  const auto [parts, fails] = decompose_quickly(b, x);
  return b.rare(fails, log_of_magnitude(b, parts, kBase), kNotPositiveNormal, x);
}

}  // namespace

// head + r - r^2 / 2 is summed with its rounding errors kept.
PreciseLog precise_log(Builder& b, Decomposed x) {
  const LogScheme scheme = precise_scheme(b, x.mantissa);
  const auto [head, rest, r] = terms_of(b, scheme.tables, x);
  const Value linear = head + r;
  const Value minus_half_r = r * -0.5;
  const Value quadratic = b.fma(minus_half_r, r, linear);
  const Value lost = (head - linear + r) + b.fma(minus_half_r, r, linear - quadratic);
  const Value low = b.fma(r * r * r, polynomial(b, scheme.series, r), lost + rest);
  return {.sum = {quadratic, low}, .rough = linear};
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
