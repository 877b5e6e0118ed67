#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/program.hpp"
#include "kernels/kernel.hpp"
#include "kernels/matmul/sums.hpp"
#include "kernels/operand.hpp"
#include "x86/target.hpp"

namespace shapejit::kernels {

// The dimensions of a matmul kernel, which index its extents and its operands' strides.
// Products are summed over kOuterK and kK. Vectors run along kN, except in dot tiles.
enum MatmulDim : std::uint8_t { kBatch, kM, kN, kOuterK, kK, kMatmulDims };

// Memory that a later tile, item or call will need, prefetched a little in each step of K.
// Each tile takes the next `rows` rows; each item of the batch starts again from its own address, and so does
// each strip of columns, where the address moves along N.
struct Lookahead {
  Operand start;
  std::int64_t rows = 1;
  std::int64_t row_stride = 0;  // in bytes
  std::int64_t row_bytes = 0;
  bool to_l1 = false;
};

// epilogue(sum of a * b + carry), in register tiles.
struct Matmul final : Description {
  enum class Tiling : std::uint8_t {
    kOuter,  // a broadcast element of A times a vector of B, for each row of the tile
    kDot,    // vectors of A and B along K, whose lanes are summed at the end
    kLanes,  // a vector holds several rows or matrices, and A and B are permuted to match
  };

  struct Tile {
    int items = 1;    // kLanes: the matrices that are taken together
    int rows = 1;     // kOuter and kDot
    int columns = 1;  // kOuter and kDot; for kLanes, the results in each vector
    int lanes = 4;
    int ways = 1;    // independent sums for each result, where a tile has too few to hide an FMA's latency
    int unroll = 1;  // steps of K in one pass of its loop; a multiple of `ways`
  };

  x86::Target target;
  Tiling tiling = Tiling::kOuter;
  Tile tile;
  // kBatch may be kCount; or else kN may be kSecondCount, and kM or kK kCount. Such an M or N is a number of
  // whole tiles, plus either nothing or its remainder here. Such a K has a step for each of the tile's ways
  // some number of times, and then its remainder; it allows no lookaheads.
  std::array<std::int64_t, kMatmulDims> extents{1, 1, 1, 1, 1};
  int m_remainder = 0;
  int n_remainder = 0;
  int k_remainder = 0;
  SumBlocks k_blocks;    // where K is a count: those of the same kernel with its K known
  bool narrows = false;  // tiles of one vector come between the whole tiles of N and its remainder
  // Instead, a count is any number, and what whole tiles leave of it goes in tiles of half the size, a
  // quarter and so on.
  bool any_count = false;
  bool rows_outermost = true;

  Operand a;
  Operand b;
  // From one column of a tile to the next, in bytes. It differs from b's stride along kN when b is in panels.
  std::int64_t b_column_stride = 0;

  bool pairs = false;            // kOuter and kDot: each element of a and b is two bf16 values along K
  std::optional<Operand> carry;  // kOuter: the sums of earlier blocks of K, in contiguous rows
  std::int64_t b_prefetch_bytes =
      0;  // kOuter and kDot: how far ahead of its loads b is prefetched, if at all
  bool b_prefetch_to_l1 = true;
  bool prefetch_outputs = false;
  std::vector<Lookahead> lookaheads;

  ir::Program epilogue;           // its input 0 is the sum
  std::vector<Operand> operands;  // its other inputs, then its outputs

  ir::Type sum_type() const { return ir::compute_type(epilogue.inputs[0]); }
  // So much of K adds once to each of a result's sums.
  int k_round() const { return tile.ways * (tiling == Tiling::kDot ? tile.lanes : 1); }
  // The shortest block of kOuterK or kK; 0 for integers, whose sums are exact.
  int shortest_block(MatmulDim dim) const;

  std::string key() const override;
  std::string name() const override;
  std::string explain() const override;
  bool can_generate() const override { return target.isa != x86::Isa::kNone; }
  MachineCode generate() const override;
  std::unique_ptr<Interpreted> interpret() const override;
};

}  // namespace shapejit::kernels
