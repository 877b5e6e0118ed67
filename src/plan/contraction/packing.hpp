#pragma once

#include <cstdint>
#include <vector>

#include "kernels/elementwise/elementwise.hpp"
#include "plan/contraction/gemm.hpp"
#include "plan/contraction/tiling.hpp"

namespace shapejit::plan {

// Copies a block of a factor into scratch, converted and in the order that the tiles read it.
// Each kernel reads slot 0 and writes slot 1, and may take a length.
struct Packing {
  static constexpr int kLengthSlot = 2;

  std::vector<kernels::Elementwise> whole;  // their count is the panels of B, the rows of A, or the items
  std::vector<kernels::Elementwise> edge;   // B's last panel, if it is narrower; their count is the items
  kernels::Operand packed;                  // how the matmul kernel sees the copy
};

// B in panels of a tile's width, each holding `length` of K, and spaced as if it were `most_length`.
// For `whole_items` it packs all of N and of the summed batch, for `count` items.
Packing pack_b(const Gemm& gemm, const Tiling& tiling, const x86::Target& target, std::int64_t length,
               std::int64_t most_length, bool whole_items);

// A in contiguous rows, spaced so that they fall into different sets of the cache.
Packing pack_a(const Gemm& gemm, const Tiling& tiling, const x86::Target& target, std::int64_t length,
               std::int64_t most_length);

using ir::copy_program;

}  // namespace shapejit::plan
