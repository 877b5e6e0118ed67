#pragma once

#include <array>
#include <vector>

#include "kernels/matmul/matmul.hpp"
#include "plan/contraction/grid/footprint.hpp"
#include "plan/core.hpp"

namespace shapejit::plan {

// Three of a summation's dimensions, and a tile that spans them.
struct GridTiling {
  std::array<int, 3> dims{};  // that are the kernel's batch, M and N; any may be Loops::kUnit
  kernels::Tile tile;
  std::array<bool, 2> packs{};  // each factor
  double cycles = 0;            // for all results, with every operand in the second-level cache

  std::array<std::int64_t, 3> tile_extents() const { return {tile.items, tile.rows, tile.columns}; }
  std::int64_t accumulators() const {
    return kernels::divide_up(tile.columns, tile.lanes) * tile.rows * (tile.items / tile.lane_items);
  }
};

// The best tiles for each way to choose the dimensions and what to pack. The fastest come first.
std::vector<GridTiling> list_grid_tilings(const Summation& summation, const Footprints& footprints,
                                          const Machine& machine);

}  // namespace shapejit::plan
