#pragma once

#include <vector>

#include "graph/fusion/groups.hpp"

namespace shapejit::graph {

// Equal boxes of a group's space, in each of which every cat shows one piece. One stage does them side by
// side.
struct Parts {
  Dims extents;
  ops::SmallVector<Dims, 1> corners;  // the first point of each
};

// The stages of a group whose space has cuts.
std::vector<Parts> cut_into_parts(const Grouping& grouping, const Group& group);

}  // namespace shapejit::graph
