#include "kernels/reduction/narrow_fold.hpp"

#include <array>

#include "ir/dtypes.hpp"
#include "ir/ranges.hpp"
#include "x86/memory.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::kernels {

std::optional<NarrowFold> NarrowFold::of(const Reduction& kernel, const RowStep& sweep, int dim) {
  if (sweep.folds.size() != 1 || sweep.program.outputs.size() != 1 || sweep.program.inputs.empty())
    return std::nullopt;
  const ir::Op op = sweep.folds[0];
  const int size = size_of(sweep.program.inputs[0]);
  if ((op != ir::Op::kMin && op != ir::Op::kMax) || sweep.fold_type(0) != ir::Type::kI32 || size > 2)
    return std::nullopt;
  for (std::size_t i = 0; i < sweep.program.inputs.size(); ++i) {
    const Operand& input = kernel.operands[sweep.operands[i]];
    if (size_of(input.dtype) != size || input.strides[dim] != size) return std::nullopt;
  }
  std::optional<x86::NarrowArithmetic> arithmetic = x86::NarrowArithmetic::of(sweep.program, size);
  if (!arithmetic) return std::nullopt;
  const std::optional<DType> dtype = ir::narrow_dtype_for(arithmetic->range_of_output(0));
  if (!dtype || size_of(*dtype) > size) return std::nullopt;
  return NarrowFold(std::move(*arithmetic), op, size_of(*dtype) < size ? DType::kI16 : *dtype,
                    kernel.target.vector_bytes() / size);
}

std::optional<int> NarrowFold::deciding_term() const {
  if (!ir::Range{0, 1}.holds(arithmetic_.range_of_output(0))) return std::nullopt;
  return op_ == ir::Op::kMax ? 1 : 0;
}

x86::Vec NarrowFold::combine(x86::Listing& code, x86::Vec a, x86::Vec b) const {
  using enum x86::Mnemonic;
  const bool is_max = op_ == ir::Op::kMax;
  const bool has_words = size_of(dtype_) == 2;
  if (is_unsigned(dtype_)) return code.op(sized(is_max ? vpmaxub : vpminub, has_words), a, b);
  return code.op(sized(is_max ? vpmaxsb : vpminsb, has_words), a, b);
}

x86::Vec NarrowFold::fold(x86::Listing& code, int count,
                          const std::function<x86::Address(int input, int vector)>& address) const {
  std::array<x86::Vec, 2> chains;
  for (int vector = 0; vector < count; ++vector) {
    const x86::Vec term = arithmetic_.emit(code, {}, [&](int input) {
      return code.load(code.target().vector_bytes(), x86::Mnemonic::vmovups, address(input, vector));
    })[0];
    x86::Vec& chain = chains[vector % chains.size()];
    chain = chain.valid() ? combine(code, chain, term) : term;
  }
  return count == 1 ? chains[0] : combine(code, chains[0], chains[1]);
}

x86::Vec NarrowFold::fold_to_words(x86::Vectors words, x86::Vec narrow) const {
  for (int bits = 16; bits >= 8 * size_of(dtype_); bits /= 2)
    narrow = combine(words.code, narrow, words.code.op(x86::Mnemonic::vpslld, narrow, bits));
  return x86::Loader(words).part(dtype_, narrow, (4 / size_of(dtype_)) - 1);
}

std::vector<x86::Vec> NarrowFold::widen(x86::Vectors words, x86::Vec narrow) const {
  x86::Listing& code = words.code;
  std::vector<x86::Vec> parts{narrow, x86::upper_half(code, narrow)};
  if (size_of(dtype_) == 1) {
    const x86::Vec lower = narrow.as(narrow.bytes / 2);
    parts = {lower, x86::upper_half(code, lower), parts[1], x86::upper_half(code, parts[1])};
  }
  x86::Loader loader(words);
  for (x86::Vec& part : parts) part = loader.widen(dtype_, part);
  return parts;
}

}  // namespace shapejit::kernels
