#pragma once

#include <algorithm>
#include <cstdint>

#include "ir/program.hpp"
#include "x86/listing.hpp"

namespace shapejit::x86 {

// A listing, and the lanes that every value has in one stretch of it. Beside 64-bit values, 32-bit ones take
// half a register. A mask is a mask register on AVX-512; on AVX2 it is a vector of the widest lanes.
struct Vectors {
  Listing& code;
  int lanes;
  bool wide;

  static Vectors full_width(Listing& code, bool wide) {
    return {code, code.target().vector_bytes() / (wide ? 8 : 4), wide};
  }

  int bytes(int element_bytes) const { return std::max(16, lanes * element_bytes); }
  int bytes(ir::Type type) const { return bytes(ir::bytes_of(type)); }
  int mask_bytes() const { return code.avx512() ? Vec::kMaskRegister : bytes(wide ? 8 : 4); }

  Vec constant(ir::Type type, std::uint64_t bits) const;
  // From the result of an AVX2 comparison of `type`, and to what an AVX2 blend of `type` takes.
  Vec to_mask(Vec comparison, ir::Type type) const;
  Vec from_mask(Vec mask, ir::Type type) const;
  Vec select(ir::Type type, Vec mask, Vec if_true, Vec if_false) const;
  Vec low_words(Vec wide_lanes) const;
};

}  // namespace shapejit::x86
