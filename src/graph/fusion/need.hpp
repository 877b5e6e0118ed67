#pragma once

#include <span>

#include "graph/fusion/choice.hpp"
#include "graph/fusion/groups.hpp"

namespace shapejit::graph {

// Counts how often these uses would compute their node. `rows`, unless it is null, is the reduction that
// feeds the node without a broadcast.
Need need_of(std::span<const int> uses, const ops::Reduction* rows, const TypedGraph& graph,
             const Grouping& grouping, const Request& request);

}  // namespace shapejit::graph
