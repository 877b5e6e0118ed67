#pragma once

#include "plan/contraction/grid/cells.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

Launch launch_grid(const Contraction& contraction, const Cells& cells, const ir::Program& epilogue,
                   const Machine& machine);

}  // namespace shapejit::plan
