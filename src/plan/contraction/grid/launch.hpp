#pragma once

#include "plan/contraction/grid/cells.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

// The cells were chosen for `steady`, which is contraction.steadied().
Launch launch_grid(const Contraction& contraction, const Contraction& steady, const Cells& cells,
                   const ir::Program& epilogue, const Machine& machine);

}  // namespace shapejit::plan
