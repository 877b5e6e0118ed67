#pragma once

#include <optional>

#include "kernels/matmul/matmul.hpp"
#include "plan/contraction/gemm.hpp"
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

  bool is_plain() const { return residence == Residence::kWhole && !packs_a && !packs_b; }
};

// All of a tiling on which the order of a product's terms rests.
struct ProductOrder {
  bool along_lanes = false;  // as in dot tiles
  int ways = 1;
  bool pairs = false;
  std::int64_t block_length = 0;
  bool batch_in_passes = false;  // each matrix of a summed batch starts from zero

  static ProductOrder of(const Gemm& gemm, const Tiling& tiling);
  bool operator==(const ProductOrder&) const = default;
};

// The cheapest tiling with vectors along this gemm's N, or along K. If none has the order that is asked for,
// the cycles are infinite, and the transposed gemm has one.
Tiling choose_tiling(const Gemm& gemm, const Machine& machine, const std::optional<ProductOrder>& order);

// The columns in each panel of a weight that is packed beforehand, `columns` wide in all.
int panel_columns_for(DType dtype, std::int64_t columns, const x86::Target& target);

// The largest multiple of `step`, up to `most`, that cuts `extent` into blocks of nearly one size.
std::int64_t even_block(std::int64_t extent, std::int64_t most, std::int64_t step);

}  // namespace shapejit::plan
