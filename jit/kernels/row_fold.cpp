#include "kernels/row_fold.hpp"

#include <bit>
#include <cstdint>

#include "ir/fold.hpp"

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
    : totals_{vectors, ir::fold_of_totals(sweep.folds[index]),
              ir::compute_type(sweep.program.outputs[index].dtype)},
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

// Each group of vectors is folded by itself, so one accumulator keeps up with them and gathers little error.
void RowFold::add_columns(Vec& partial, std::span<Vec> terms, int columns) const {
  const int lanes = totals_.vectors.lanes;
  for (std::span whole = terms.first(columns / lanes); !whole.empty();) {
    const std::size_t group = std::bit_floor(whole.size());
    group == 1 ? add(partial, whole.front()) : join(partial, fold_group(whole.first(group)));
    whole = whole.subspan(group);
  }
  if (columns % lanes > 0) add(partial, totals_.only_first(columns % lanes, terms.back()));
}

Vec RowFold::fold_group(std::span<Vec> terms) const {
  if (squares_) {
    Vec sum;
    for (const Vec term : terms) sum = multiply_add(term, term, sum);
    return sum;
  }
  if (!shares_adders_) return totals_.all(terms);
  // Subtractions keep the adders busy, so the multipliers add the pairs. That changes no bit.
  const Vec one =
      totals_.vectors.constant(totals_.type, ir::is_wide(totals_.type) ? std::bit_cast<std::uint64_t>(1.0)
                                                                       : std::bit_cast<std::uint32_t>(1.0F));
  const std::span pairs = terms.first(terms.size() / 2);
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = multiply_add(terms[2 * i + 1], one, terms[2 * i]);
  return totals_.all(pairs);
}

// An invalid sum counts as 0.
Vec RowFold::multiply_add(Vec a, Vec b, Vec sum) const {
  x86::Listing& code = totals_.vectors.code;
  const bool wide = ir::is_wide(totals_.type);
  if (!sum.valid()) return code.op(sized(Mnemonic::vmulps, wide), a, b);
  return code.define(a.bytes, {.mnemonic = sized(Mnemonic::vfmadd231ps, wide), .tied = sum, .a = a, .b = b});
}

}  // namespace shapejit::kernels
