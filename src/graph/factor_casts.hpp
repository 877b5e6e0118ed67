#pragma once

#include <optional>

#include "graph/graph.hpp"
#include "graph/inference.hpp"

namespace shapejit::graph {

// The graph with a cast before each factor that lacks its matmul's dtype, as NumPy allows. Nothing if none
// does.
std::optional<Graph> with_factors_cast(const Inference& inference);

}  // namespace shapejit::graph
