#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "plan/contraction/tiling.hpp"
#include "plan/units.hpp"

namespace shapejit::plan {

// A product in blocks of its result. Each block takes one pass for each piece of the sum. The work's
// dimensions are those of kernels::MatmulDim. ProductDivision shares it between threads.
struct ProductBlocks {
  // The slots of every product's launch. Those from kPackedA to kNextCarry do not move with the loops.
  enum Slot : std::uint8_t { kA, kB, kPackedA, kPackedB, kCarry, kNextA, kNextCarry, kEpilogue };
  enum Count : std::uint8_t {
    kRows,
    kColumns,
    kWholePanels,
    kSteps,  // of K, that are packed
    kCarryRowBytes,
    kNextAStride,  // between the runs that are prefetched
    kCounts,
  };

  // Of an operand of the Gemm.
  static int slot_of(int operand) {
    return operand < Gemm::kEpilogue ? operand : operand - Gemm::kEpilogue + kEpilogue;
  }

  // What sets the kernels of one pass apart from those of another.
  struct PassKind {
    bool first;     // its sums start from zero
    bool last;      // its sums are complete, where others leave theirs in scratch
    bool is_short;  // it takes what is left of its dimension

    bool operator==(const PassKind&) const = default;
  };

  // The next call's part of A lies in runs of contiguous bytes, which a kernel prefetches.
  struct Runs {
    std::int64_t count = 0;
    std::int64_t bytes = 0;
    std::int64_t stride = 0;
  };

  struct Pass {
    PassKind kind;
    int multiply = 0;  // the kernel's number
  };

  // A factor's copy for one pass.
  struct Packing {
    std::int64_t index_bytes = 0;  // for each row of A or column of B; 0 if it is read in place
    std::int64_t step_bytes = 0;   // from one step of K to the next
    std::int64_t scratch_offset = 0;
    double cost = 0;  // of an element, in multiply-adds
    // Numbers of kernels: for whole steps, and then for a last one that K does not fill.
    Range kernels;
    Range edge_kernels;  // for the last panel of B, if it is narrower

    bool packs() const { return index_bytes != 0; }
  };

  // The data of the kernel that folds the chunks.
  enum FoldSlot : std::uint8_t { kOne, kChunks };

  std::vector<std::int64_t> extents;
  std::int64_t items = 1;
  std::int64_t k_unit = 1;  // the bindings move along K in steps of so many values, as quantized blocks must
  Tiling tiling;
  std::int64_t tile_rows = 1;  // blocks start at multiples of these two
  std::int64_t tile_columns = 1;
  std::int64_t block_rows = 0;     // at most
  std::int64_t block_columns = 0;  // at most
  std::int64_t call_rows = 0;      // for each call of a kernel

  // A pass takes `pass_length` of one summed dimension, all of those inside it, and one index of the others.
  int pass_dim = kernels::kK;
  std::int64_t pass_length = 0;
  std::int64_t pass_count = 1;
  std::int64_t chunk_passes = 1;  // in each chunk but the last
  std::int64_t chunks = 1;
  std::vector<Pass> passes;  // one of each kind that there is

  std::array<Packing, 2> packings;  // of A and of B
  Runs next_a;
  // The last pass, too, leaves its sums in scratch, and a kernel of its own runs the epilogue on them.
  bool finishes_apart = false;
  int finish = 0;  // that kernel's number
  int fold = 0;    // of the kernel that adds all chunks' sums into the first's
  DType carry_dtype = DType::kF32;
  std::int64_t carry_offset = 0;     // in scratch
  std::int64_t shareable_bytes = 0;  // of one factor's copy that all threads read
  // Of a packed B with so few rows of A that it sets the pace. Otherwise 0.
  std::int64_t weight_bytes = 0;

  PassKind kind_of_pass(std::int64_t index) const;
  std::int64_t passes_along_dim() const { return kernels::divide_up(extents[pass_dim], pass_length); }
  // How much of the pass's dimension all passes before this one take.
  std::int64_t length_before(std::int64_t pass) const;
  std::int64_t length_of(std::int64_t pass) const { return length_before(pass + 1) - length_before(pass); }

  // A row of carried sums. If they take too many additions to stay accurate, totals of f64 follow them.
  bool needs_totals() const { return chunk_passes > kernels::kLongestChain && is_floating(carry_dtype); }
  std::int64_t totals_offset(std::int64_t columns) const;
  std::int64_t carry_row_bytes(std::int64_t columns) const;
  // Of a whole chunk, for all items.
  std::int64_t chunk_bytes() const {
    return items * extents[kernels::kM] * carry_row_bytes(extents[kernels::kN]);
  }
};

// Fits blocks to the caches. It leaves the kernels to be described.
ProductBlocks choose_blocks(const Gemm& gemm, const Tiling& tiling, const Machine& machine);

}  // namespace shapejit::plan
