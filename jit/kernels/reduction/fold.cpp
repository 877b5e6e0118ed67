#include "kernels/reduction/fold.hpp"

#include "ir/fold.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::kernels {
namespace {

using x86::Mnemonic;
using x86::Vec;

// Whether an earlier fold squares the same term, as a variance does with its deviations.
bool is_squared_too(const RowStep& sweep, std::size_t index) {
  return index > 0 && sweep.folds[index - 1] == ir::kSumOfSquares &&
         sweep.program.outputs[index - 1] == sweep.program.outputs[index];
}

}  // namespace

RowFold::RowFold(const RowStep& sweep, std::size_t index, x86::Vectors vectors, bool loops)
    : totals_{vectors, ir::fold_of_totals(sweep.folds[index]), sweep.fold_type(index)},
      takes_halves_(sweep.folds_halves()),
      squares_(sweep.folds[index] == ir::kSumOfSquares),
      shares_adders_(sweep.folds[index] == ir::Op::kAdd && is_squared_too(sweep, index)),
      loops_(loops) {}

void RowFold::join(Vec& partial, Vec other) const {
  if (loops_) return totals_.accumulate(partial, other);
  partial = partial.valid() ? totals_(partial, other) : other;
}

void RowFold::add(Vec& partial, Vec term) const {
  if (!squares_) return join(partial, term);
  if (loops_) {
    const Mnemonic fused = sized(Mnemonic::vfmadd231ps, ir::is_wide(totals_.type));
    return totals_.vectors.code.append(
        {.mnemonic = fused, .dst = partial, .tied = partial, .a = term, .b = term});
  }
  partial = multiply_add(term, term, partial);
}

// Floats are summed one vector after another, since that order is the same however many come at once.
void RowFold::add_columns(Vec& partial, std::span<Vec> terms, int columns) const {
  if (takes_halves_) terms = joined(terms);
  if (const int tail = columns % totals_.vectors.lanes; tail > 0)
    terms.back() = totals_.only_first(tail, terms.back());
  if (!ir::depends_on_order(totals_.op, totals_.type)) return join(partial, totals_.all(terms));
  for (std::size_t i = 0; i < terms.size(); ++i) {
    // Subtractions keep the adders busy, so the multipliers take every other term. That changes no bit.
    if (shares_adders_ && !loops_ && i % 2 == 1) {
      partial = multiply_add(terms[i], one(), partial);
    } else {
      add(partial, terms[i]);
    }
  }
}

std::span<Vec> RowFold::joined(std::span<Vec> halves) const {
  const std::span wholes = halves.first((halves.size() + 1) / 2);
  for (std::size_t i = 0; i < wholes.size(); ++i) {
    wholes[i] = 2 * i + 1 < halves.size()
                    ? x86::join_halves(totals_.vectors.code, halves[2 * i], halves[2 * i + 1])
                    : halves[2 * i].as(totals_.vectors.bytes(totals_.type));
  }
  return wholes;
}

Vec RowFold::one() const { return totals_.vectors.constant(totals_.type, ir::float_bits(totals_.type, 1)); }

// An invalid sum counts as 0.
Vec RowFold::multiply_add(Vec a, Vec b, Vec sum) const {
  x86::Listing& code = totals_.vectors.code;
  const bool wide = ir::is_wide(totals_.type);
  if (!sum.valid()) return code.op(sized(Mnemonic::vmulps, wide), a, b);
  return code.define(a.bytes, {.mnemonic = sized(Mnemonic::vfmadd231ps, wide), .tied = sum, .a = a, .b = b});
}

}  // namespace shapejit::kernels
