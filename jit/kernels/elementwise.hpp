#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.hpp"
#include "kernels/kernel.hpp"
#include "kernels/operand.hpp"
#include "x86/target.hpp"

namespace shapejit::kernels {

// A program applied at every point of a nest of loops. The last dimension is called the columns, and the one
// before it the rows.
struct Elementwise final : Description {
  enum class Walk : std::uint8_t {
    kRows,    // vectors run along each row
    kFlat,    // vectors run on from one short row into the next, `block_rows` rows at a time
    kTiles,   // inputs that are contiguous down the columns are transposed in registers
    kStrips,  // the same tiles, taken down each strip of columns, so that those inputs are read in order
  };

  x86::Target target;
  ir::Program program;
  std::vector<std::int64_t> extents;  // outermost first; with kFlat, the columns are no count
  std::vector<Operand> operands;      // the program's inputs, then its outputs
  Walk walk = Walk::kRows;
  bool half_vectors = false;  // 256 bits of AVX-512
  int unroll = 1;             // the copies of the program that are interleaved
  int block_rows = 1;
  // With kRows and outputs that are contiguous in rows: whole vectors bypass the caches, and must be aligned.
  bool streaming = false;
  // With kRows: how far ahead each of the first operands is prefetched, or 0. Those that are must be
  // contiguous.
  std::vector<std::int64_t> prefetch_bytes;

  std::string key() const override;
  std::string name() const override;
  std::string explain() const override;
  bool can_generate() const override { return target.isa != x86::Isa::kNone; }
  MachineCode generate() const override;
  std::unique_ptr<Interpreted> interpret() const override;
};

}  // namespace shapejit::kernels
