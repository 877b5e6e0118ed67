#pragma once

#include "graph/costs.hpp"
#include "graph/stage.hpp"

namespace shapejit::graph {

// Finds stages that share an axis and are faster, or need far less memory, if they run block by block along
// it. It brings those together, cuts them to a block, and adds their BlockRuns. No bit of a result changes.
void run_in_blocks(Schedule& schedule, int first_temporary, const Costs& costs);

}  // namespace shapejit::graph
