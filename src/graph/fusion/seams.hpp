#pragma once

#include "graph/stage.hpp"

namespace shapejit::graph {

// A cat along the rows, as in a roll by one, cuts a stage into a wide part and a few narrow seams. Where all
// memory allows it, the wide part runs first, straight on across the seams, and those are then written over.
// It is one long loop then, with aligned stores and no tails. No stage may be moved after this.
void run_across_seams(Schedule& schedule);

}  // namespace shapejit::graph
