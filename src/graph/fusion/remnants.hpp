#pragma once

#include <optional>
#include <vector>

#include "graph/fusion/groups.hpp"

namespace shapejit::graph {

// A part of a tensor, and the map from its dimensions to that part's.
struct Remnant {
  Dims extents;
  ops::IndexMap map;
};

// The parts of its base that an update leaves, if it pays to copy just those: it writes all of the base, or a
// large block of an input.
std::optional<std::vector<Remnant>> find_remnants(const TypedGraph& graph, const work::Update& update,
                                                  const Destination& whole);

}  // namespace shapejit::graph
