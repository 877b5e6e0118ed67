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

}  // namespace

Value polynomial(Builder& b, Coefficients coefficients, Value x) {
  if (coefficients.size() < kTermsForTwoChains) return horner(b, coefficients, x, 1);
  const Value even = horner(b, coefficients.subspan(kLeadingTerms), x * x, 2);
  const Value odd = horner(b, coefficients.subspan(kLeadingTerms + 1), x * x, 2);
  Value sum = b.fma(odd, x, even);
  for (std::size_t i = kLeadingTerms; i > 0; --i) sum = b.fma(sum, x, coefficients[i - 1]);
  return sum;
}

Value odd_polynomial(Builder& b, Coefficients coefficients, Value x) {
  const Value square = padded_square(b, x);
  // The addend costs nothing in an FMA, and keeps a negative coefficient from turning -0 into +0.
  return b.fma(x, b.fma(square, polynomial(b, coefficients, square), kNegligible), x);
}

bool fits_registers(const Builder& b, const ir::Table& table) {
  return table.size * ir::bits_of(table.type) / 8 <= b.features().register_table_bytes;
}

const Piecewise& best_of(const Builder& b, const Piecewise& fine, const Piecewise& coarse) {
  return fits_registers(b, *fine.center) ? fine : coarse;
}

Value piecewise(Builder& b, const Piecewise& pieces, Value x) {
  const Value inside = b.min(pieces.limit, x);
  const Value index =
      b.shift_right_unsigned(as_bits(b.fma(inside, pieces.slope, pieces.offset)), pieces.index_shift);
  const Value t = inside - b.lookup(*pieces.center, index);
  Value sum = b.lookup(*pieces.columns.back(), index);
  for (std::size_t i = pieces.columns.size() - 1; i > 0; --i) {
    sum = b.fma(sum, t, b.lookup(*pieces.columns[i - 1], index));
  }
  return sum;
}

}  // namespace shapejit::math
