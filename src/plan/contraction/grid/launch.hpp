#pragma once

#include "plan/contraction/grid/cells.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

// The cells were chosen for `steady`, which is summation.steadied().
Launch launch_grid(const Summation& summation, const Summation& steady, const Cells& cells,
                   const ir::Program& epilogue, const Machine& machine);

}  // namespace shapejit::plan
