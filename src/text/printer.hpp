#pragma once

#include <string>

#include "graph/graph.hpp"

namespace shapejit::text {

// The canonical text: one call for each operator, in order, without arguments that equal their defaults.
// It parses back to the same graph, so graphs with equal text and dialect are equal.
std::string print(const graph::Graph& graph);

}  // namespace shapejit::text
