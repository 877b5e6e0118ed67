#include "x86/folds.hpp"

#include <algorithm>
#include <array>

#include "ir/fold.hpp"
#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::x86 {

Vec Fold::identity() const { return vectors.constant(type, ir::fold_identity(op, type)); }

Vec Fold::operator()(Vec a, Vec b) const { return binary(vectors, op, type, a, b); }

Vec Fold::all(std::span<Vec> terms) const {
  for (std::size_t apart = 1; apart < terms.size(); apart *= 2) {
    for (std::size_t i = 0; i + apart < terms.size(); i += 2 * apart)
      terms[i] = (*this)(terms[i], terms[i + apart]);
  }
  return terms[0];
}

Vec Fold::lanes(std::span<const Vec> terms) const {
  return fold_lanes(vectors.code, terms, ir::bytes_of(type), *this);
}

Vec Fold::only_first(int count, Vec term) const {
  if (count == vectors.lanes) return term;
  Listing& code = vectors.code;
  if (code.avx512()) return vectors.select(type, code.mask_constant((1U << count) - 1), term, identity());
  std::array<std::int32_t, 8> words{};
  std::fill_n(words.begin(), vectors.wide ? 2 * count : count, -1);
  return vectors.select(type, code.constant(vectors.mask_bytes(), words.data()), term, identity());
}

Vec Fold::accumulator() const {
  Listing& code = vectors.code;
  return code.accumulator(op == ir::Op::kAdd ? code.cleared(vectors.bytes(type))
                                             : code.op(Mnemonic::vmovups, identity()));
}

void Fold::accumulate(Vec accumulator, Vec term) const {
  using enum Mnemonic;
  Instruction update{.mnemonic = vmovaps, .dst = accumulator, .tied = accumulator};
  // These may take several instructions.
  if (ir::is_float(type) ? op == ir::Op::kMinimum : op != ir::Op::kAdd) {
    update.b = (*this)(accumulator, term);
    return vectors.code.append(update);
  }
  Mnemonic narrow = op == ir::Op::kMax ? vmaxps : vminps;
  if (op == ir::Op::kAdd) narrow = ir::is_float(type) ? vaddps : vpaddd;
  if (op == ir::Op::kMul) narrow = vmulps;
  update.mnemonic = sized(narrow, ir::is_wide(type));
  update.a = accumulator;
  update.b = term;
  vectors.code.append(update);
}

}  // namespace shapejit::x86
