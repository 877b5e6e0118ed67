#include "kernels/matmul/tail.hpp"

#include <span>

#include "ir/powers_of_two.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::kernels {

Tail::Tail(x86::Vectors vectors, const Tile& tile, int columns, bool steps_back)
    : vectors_(vectors),
      rows_(tile.rows_sharing_tail(columns)),
      first_column_((columns - 1) / tile.lanes * tile.lanes),
      count_(columns - first_column_) {
  // AVX-512's masks are free, but no masked load repeats what it reads.
  if (!steps_back || first_column_ == 0 || (rows_ == 1 && vectors.code.avx512())) return;
  overlap_ = power_of_two_at_least(count_) - count_;
  first_column_ -= overlap_;
  count_ += overlap_;
}

x86::Vec Tail::spread(x86::Vec b) const {
  if (rows_ == 1) return b;
  x86::LaneMap map{};
  for (int lane = 0; lane < vectors_.lanes; ++lane) map[lane] = lane % lanes_each() % count_;
  const x86::Vec whole = b.as(vectors_.bytes(lane_bytes()));
  return x86::permute(vectors_.code, std::span(&whole, 1), lane_bytes(), map);
}

x86::Vec Tail::join(x86::Vec earlier, x86::Vec a, int row) const {
  if (row % rows_ == 0) return a;
  x86::Listing& code = vectors_.code;
  const int first_word = row % rows_ * lanes_each() * lane_bytes() / 4;
  const int words = (1 << (a.bytes / 4)) - (1 << first_word);
  if (!code.avx512()) return code.op(x86::Mnemonic::vblendps, earlier, a, words);
  return code.define(
      a.bytes,
      {.mnemonic = x86::Mnemonic::vblendmps, .a = earlier, .b = a, .mask = code.mask_constant(words)});
}

x86::Vec Tail::take_row(x86::Vec sums, int row, int skipped) const {
  const int first = row % rows_ * lanes_each() + skipped;
  if (first == 0) return sums;
  const int byte = first * lane_bytes();
  if (2 * byte == sums.bytes) return x86::upper_half(vectors_.code, sums).as(sums.bytes);
  if (byte % x86::kChunkBytes == 0 && (count_ - skipped) * lane_bytes() <= x86::kChunkBytes)
    return x86::extract_chunk(vectors_.code, sums, byte / x86::kChunkBytes).as(sums.bytes);
  x86::LaneMap map;
  map.fill(x86::kAnyLane);
  for (int lane = 0; lane < count_ - skipped; ++lane) map[lane] = first + lane;
  return x86::permute(vectors_.code, std::span(&sums, 1), lane_bytes(), map);
}

}  // namespace shapejit::kernels
