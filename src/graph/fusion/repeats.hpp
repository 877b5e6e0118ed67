#pragma once

#include "graph/stage.hpp"

namespace shapejit::graph {

// A reshape that merges a broadcast dimension with another, as repeat does, is first given a temporary. If
// the stages that read it can split their axes at the same places, they read the original, and the copy is
// dropped.
void read_through_repeats(Schedule& schedule, int first_temporary);

}  // namespace shapejit::graph
