#pragma once

#include <cstdint>
#include <vector>

#include "plan/contraction/tiling.hpp"

namespace shapejit::plan {

struct Range {
  std::int64_t first = 0;
  std::int64_t length = 0;
};

// A product in blocks of its result, which threads divide. Each block takes one pass for each block of K.
// The work's dimensions are those of kernels::MatmulDim.
struct ProductBlocks {
  // The slots of every product's launch. Scratch moves with the loops only within a block.
  enum Slot : std::uint8_t { kA, kB, kPackedA, kPackedB, kCarry, kEpilogue };
  enum Count : std::uint8_t { kRows, kColumns, kWholePanels, kCounts };

  // Of an operand of the Gemm.
  static int slot_of(int operand) {
    return operand < Gemm::kEpilogue ? operand : operand - Gemm::kEpilogue + kEpilogue;
  }

  // What sets the kernels of one pass apart from those of another.
  struct PassKind {
    bool first;     // its sums start from zero
    bool last;      // it runs the epilogue, where others leave their sums in scratch
    bool is_short;  // it takes what is left of K

    bool operator==(const PassKind&) const = default;
  };

  // Numbers of kernels.
  struct Pass {
    PassKind kind;
    Range pack_panels;
    Range pack_edge;  // the last panel of B, if it is narrower
    Range pack_a;
    int multiply = 0;
  };

  // How the result is cut up for some number of threads. It changes no sum's order.
  struct Grid {
    std::int64_t row_blocks = 1;
    std::int64_t column_blocks = 1;
  };

  // A part of one matrix of the result, in whole tiles.
  struct Block {
    std::int64_t item;
    Range rows;
    Range columns;
  };

  std::vector<std::int64_t> extents;  // without the further sums that a kernel walks by itself
  std::int64_t items = 1;
  Tiling tiling;
  std::int64_t block_rows = 0;     // at most
  std::int64_t block_columns = 0;  // at most
  std::int64_t chunk_rows = 0;     // for each call of a kernel
  std::vector<Pass> passes;        // one of each kind that there is

  // The sums of a block between passes. If those are too many to add up well, totals of f64 follow them.
  DType carry_dtype = DType::kF32;
  std::int64_t carry_row_bytes = 0;
  std::int64_t totals_bytes = 0;

  std::int64_t carry_bytes() const { return block_rows * carry_row_bytes; }
  std::int64_t k_blocks() const { return kernels::divide_up(extents[kernels::kK], tiling.block_length); }
  std::int64_t pass_count() const;
  PassKind kind_of_pass(std::int64_t index) const;

  Grid grid(int threads) const;
  // They are numbered by item, then by rows, then by columns.
  Block block(const Grid& grid, std::int64_t index) const;
};

// Fits blocks to the caches. It leaves the passes to be described.
ProductBlocks choose_blocks(const Gemm& gemm, const Tiling& tiling, const Machine& machine);

}  // namespace shapejit::plan
