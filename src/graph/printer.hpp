#pragma once

#include <string>

#include "graph/graph.hpp"

namespace shapejit::graph {

// The canonical text: one call for each operator, in order, without arguments that equal their defaults.
std::string print(const Graph& graph);

}  // namespace shapejit::graph
