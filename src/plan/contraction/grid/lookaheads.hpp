#pragma once

#include <vector>

#include "plan/contraction/grid/cells.hpp"

namespace shapejit::plan {

// Memory that later cells will need, of which each tile fetches a share.
struct GridLookahead {
  Strided start;  // of a cell's shares. Its strides hold from cell to cell, and along the loops alone
  kernels::Lookahead shares;  // without their start
};

std::vector<GridLookahead> choose_lookaheads(const Summation& work, const Cells& cells,
                                             const Machine& machine);

}  // namespace shapejit::plan
