#include "x86/vectors.hpp"

#include "x86/shuffles.hpp"

namespace shapejit::x86 {

Vec Vectors::constant(ir::Type type, std::uint64_t bits) const {
  if (type != ir::Type::kMask) return code.splat(bytes(type), ir::bytes_of(type), bits);
  if (code.avx512()) return code.mask_constant(bits == 0 ? 0 : (1U << lanes) - 1);
  return code.splat(mask_bytes(), 4, 0 - bits);
}

Vec Vectors::to_mask(Vec comparison, ir::Type type) const {
  return wide && !ir::is_wide(type) ? code.resize(mask_bytes(), Mnemonic::vpmovsxdq, comparison) : comparison;
}

Vec Vectors::from_mask(Vec mask, ir::Type type) const {
  return wide && !ir::is_wide(type) ? low_words(mask) : mask;
}

Vec Vectors::select(ir::Type type, Vec mask, Vec if_true, Vec if_false) const {
  const bool wide_type = ir::is_wide(type);
  if (code.avx512()) {
    return code.define(
        bytes(type),
        {.mnemonic = sized(Mnemonic::vblendmps, wide_type), .a = if_false, .b = if_true, .mask = mask});
  }
  const Vec lanes_mask = from_mask(mask, type);
  if (code.vecs()[if_false.id].zero) return code.op(Mnemonic::vandps, lanes_mask, if_true);
  if (code.vecs()[if_true.id].zero) return code.op(Mnemonic::vandnps, lanes_mask, if_false);
  return code.define(
      bytes(type),
      {.mnemonic = sized(Mnemonic::vblendvps, wide_type), .a = if_false, .b = if_true, .c = lanes_mask});
}

Vec Vectors::low_words(Vec wide_lanes) const {
  if (code.avx512()) return code.resize(bytes(4), Mnemonic::vpmovqd, wide_lanes);
  return code.op(Mnemonic::vshufps, wide_lanes.as(kChunkBytes), upper_half(code, wide_lanes), kEvenQuarters);
}

}  // namespace shapejit::x86
