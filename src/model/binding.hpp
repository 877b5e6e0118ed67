#pragma once

#include <shapejit/function.hpp>

#include <functional>
#include <vector>

#include "graph/graph.hpp"
#include "ops/layout.hpp"

namespace shapejit::model {

// A weight is read when it is needed and then dropped, so that a model is never in memory twice.
struct WeightSource {
  bool is_quantized = false;
  std::function<Input()> read;
};

// A Function of a graph's first inputs, whose others are these weights. Work on weights alone is done now,
// and factors and filters are packed. `example` has a layout for every input.
Function bind_weights(const graph::Graph& graph, std::span<const ops::Layout> example,
                      std::span<const WeightSource> weights);

}  // namespace shapejit::model
