#include "math/polynomial.hpp"

#include <cstddef>

namespace shapejit::math {
namespace {

// Terms from which a polynomial runs as two chains, even and odd: one long chain leaves the pipes idle.
constexpr std::size_t kTermsForTwoChains = 12;
// Leading terms that stay in one chain even then, since they decide the rounding error.
constexpr std::size_t kLeadingTerms = 3;

// Horner's rule over coefficients[0], coefficients[step], ...
Value horner(Builder& b, Coefficients coefficients, Value x, std::size_t step) {
  std::size_t i = (coefficients.size() - 1) / step * step;
  Value sum = constant_like(x, coefficients[i]);
  for (; i > 0; i -= step) sum = b.fma(sum, x, coefficients[i - step]);
  return sum;
}

// The addend costs nothing in an FMA, and keeps a negative factor from turning -0 into +0.
Value plus_cube_times(Builder& b, Value x, Value factor) {
  return b.fma(x, b.fma(padded_square(b, x), factor, kNegligible), x);
}

}  // namespace

Value polynomial(Builder& b, Coefficients coefficients, Value x) {
  if (coefficients.size() < kTermsForTwoChains) return horner(b, coefficients, x, 1);
  const Value even = horner(b, coefficients.subspan(kLeadingTerms), x * x, 2);
  const Value odd = horner(b, coefficients.subspan(kLeadingTerms + 1), x * x, 2);
  Value sum = b.fma(odd, x, even);
  for (std::size_t i = kLeadingTerms; i > 0; --i) sum = b.fma(sum, x, coefficients[i - 1]);
  return sum;
}

Value rational(Builder& b, const Rational& function, Value x) {
  const Value numerator = polynomial(b, function.numerator, x);
  return numerator / polynomial(b, function.denominator, x);
}

Value odd_polynomial(Builder& b, Coefficients coefficients, Value x) {
  return plus_cube_times(b, x, polynomial(b, coefficients, padded_square(b, x)));
}

Value odd_rational(Builder& b, const Rational& function, Value x) {
  return plus_cube_times(b, x, rational(b, function, padded_square(b, x)));
}

bool fits_registers(const Builder& b, const ir::Table& table) {
  return table.size * ir::bytes_of(table.type) <= b.features().register_table_bytes;
}

Piece piece_at(Builder& b, const Piecewise& pieces, Value x) {
  const Value inside = b.min(pieces.limit, x);
  const Value index =
      b.shift_right_unsigned(as_bits(b.fma(inside, pieces.slope, pieces.offset)), pieces.index_shift);
  const Value t = inside - b.lookup(*pieces.center, index);
  Value slope = b.lookup(*pieces.columns.back(), index);
  for (std::size_t i = pieces.columns.size() - 2; i > 0; --i)
    slope = b.fma(slope, t, b.lookup(*pieces.columns[i], index));
  return {inside, t, slope, b.lookup(*pieces.columns[0], index)};
}

Value piecewise(Builder& b, const Piecewise& pieces, Value x) {
  const Piece piece = piece_at(b, pieces, x);
  return b.fma(piece.slope, piece.t, piece.constant);
}

}  // namespace shapejit::math
