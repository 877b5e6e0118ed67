#pragma once

#include "graph/inference.hpp"
#include "ir/ranges.hpp"

namespace shapejit::graph {

// Bounds on a node of integers, whatever the inputs hold. A u64 counts as an i64 here.
ir::Range range_of_indices(const TypedGraph& graph, int node);

}  // namespace shapejit::graph
