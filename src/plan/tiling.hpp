#pragma once

#include "kernels/matmul.hpp"
#include "plan/gemm.hpp"
#include "plan/machine.hpp"

namespace shapejit::plan {

// How B meets the second-level cache.
enum class Residence : std::uint8_t {
  kWhole,     // it fits, or is read only once
  kStreamed,  // it passes through once, and all of a short M is multiplied by each piece
  kBlocked,   // one block after another stays there, while the rows of A pass through
};

// A way to compute one matrix product in registers, and what the cost model expects of it.
struct Tiling {
  kernels::Matmul::Tiling kind = kernels::Matmul::Tiling::kOuter;
  kernels::Matmul::Tile tile;
  bool packs_a = false;
  bool packs_b = false;
  bool pairs = false;
  Residence residence = Residence::kWhole;
  std::int64_t block_length = 0;  // of K
  double cycles = 0;
};

// The cheapest tiling with vectors along this gemm's N, or along K.
Tiling choose_tiling(const Gemm& gemm, const Machine& machine);

// The columns in each panel of a weight that is packed beforehand, `columns` wide in all.
int panel_columns_for(DType dtype, std::int64_t columns, const x86::Target& target);

// The largest multiple of `step`, up to `most`, that cuts `extent` into blocks of nearly one size.
std::int64_t even_block(std::int64_t extent, std::int64_t most, std::int64_t step);

}  // namespace shapejit::plan
