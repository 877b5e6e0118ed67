#pragma once

#include <vector>

#include "plan/contraction/tiling.hpp"

namespace shapejit::plan {

// A gemm in the orientation that is cheaper, and its tiling.
struct TiledGemm {
  Gemm gemm;
  Tiling tiling;
  bool transposed = false;

  double cycles() const { return tiling.cycles * static_cast<double>(gemm.items()); }
};

// The product is summed in the order that it would have alone, whatever its epilogue does to its loops.
TiledGemm tile_in_order(const graph::Stage& stage, const Loops& loops, const Machine& machine);
// All among which that chooses for a product by itself, for measuring them.
std::vector<TiledGemm> list_tiled(const graph::Stage& stage, const Loops& loops, const Machine& machine);

// Keeps the tile from following an N or a K that changes, so that such calls share kernels. The order stays.
void steady_tile(Tiling& tiling, const Gemm& gemm, const Machine& machine);

}  // namespace shapejit::plan
