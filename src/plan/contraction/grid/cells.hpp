#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "plan/contraction/grid/tiles.hpp"

namespace shapejit::plan {

// How a summation's result is cut into cells, each of which one call of a kernel finishes.
struct Cells {
  GridTiling tiling;
  std::array<std::int64_t, 3> extents{};        // of a whole cell, along the tiling's dimensions
  std::array<kernels::MatmulDim, 3> order{};    // of the kernel's loops
  std::vector<int> loops;                       // the dimensions along which cells follow, from the innermost
  std::array<std::vector<int>, 2> also_packed;  // of each factor: those of the loops that one copy has whole
  double cycles = 0;

  // 1 for a dimension that the tiles do not span.
  std::int64_t extent_along(int dim) const;
};

// The tiling, the cells and the order that are estimated to take the least time.
Cells choose_cells(const Summation& summation, const Machine& machine);

}  // namespace shapejit::plan
