#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/matmul/matmul.hpp"
#include "plan/contraction/gemm.hpp"
#include "plan/contraction/packing.hpp"
#include "plan/contraction/tiling.hpp"
#include "plan/fit.hpp"
#include "plan/machine.hpp"
#include "plan/stage_parts.hpp"

namespace shapejit::plan {

// The kernels for one kind of block of K.
struct Pass {
  bool first = true;      // its sums start from zero
  bool last = true;       // it runs the epilogue, where others leave their sums in scratch
  bool is_short = false;  // it takes what is left of K
  Packing a;
  Packing b;
  kernels::Matmul kernel;
};

// How the result is cut up for some number of threads. It changes no sum's order.
struct Grid {
  std::int64_t row_blocks = 1;
  std::int64_t column_blocks = 1;
};

struct Range {
  std::int64_t first;
  std::int64_t length;
};

// A part of one matrix of the result, in whole tiles.
struct ResultBlock {
  std::int64_t item;
  Range rows;
  Range columns;
};

struct MatmulPlan {
  enum class Mode : std::uint8_t {
    kDirect,  // one exact kernel for everything, whose slots are the call's buffers
    kItems,   // a kernel for `count` whole matrices
    kBlocks,  // kernels for `count` rows and `count2` columns of one matrix
  };

  // Outside kDirect, a kernel's slots are the gemm's operands and then these.
  enum Slot : std::uint8_t { kCarry, kSourceA, kSourceB, kLength, kExtraSlots };

  Mode mode = Mode::kDirect;
  Gemm gemm;
  bool transposed = false;
  Tiling tiling;
  std::vector<Pass> passes;
  double nanoseconds = 0;

  std::int64_t chunk_items = 1;  // kItems: packed, then multiplied, together

  bool counts_k = false;           // kBlocks: a kernel does all of M, and `count` is the length of K instead
  std::int64_t length = 0;         // that the kernels' strides may be multiples of
  std::int64_t outer_passes = 1;   // over the summed batch, unless the kernel sums it
  std::int64_t block_length = 0;   // of K
  std::int64_t block_rows = 0;     // at most
  std::int64_t block_columns = 0;  // at most
  std::int64_t chunk_rows = 0;     // for each call of the kernel

  // One thread's scratch holds B's copy, A's copy, the carried sums and their totals, in this order.
  std::int64_t packed_b_bytes = 0;
  std::int64_t packed_a_bytes = 0;
  std::int64_t carry_bytes = 0;
  std::int64_t carry_row_bytes = 0;
  std::int64_t totals_bytes = 0;  // in f64, if there are too many passes for the carried sums to add up well

  int slot(Slot extra) const { return static_cast<int>(gemm.loops.operands.size()) + extra; }
  std::int64_t scratch_bytes() const { return packed_b_bytes + packed_a_bytes + carry_bytes + totals_bytes; }
  Grid grid(int threads) const;
  // They are numbered by item, then by rows, then by columns.
  ResultBlock block(const Grid& grid, std::int64_t index) const;
  std::string explain() const;
};

// A stage that is estimated to take under `direct_nanoseconds` gets a direct kernel, if it packs nothing.
MatmulPlan plan_matmul(const parts::Stage& stage, const Machine& machine, double direct_nanoseconds,
                       Fit fit = {});

}  // namespace shapejit::plan
