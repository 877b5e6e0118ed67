#pragma once

#include "graph/fusion.hpp"
#include "graph/inference.hpp"
#include "graph/stage.hpp"

namespace shapejit::graph {

// The Sum of a reduction, whose operand's dimensions run along `axes` in its stage. It follows from the nodes
// that the reduction depends on, whichever of them go through temporaries.
Sum row_sum_of(const Inference& inference, const Fusion& fusion, int node, const ops::AxisMap& axes);

}  // namespace shapejit::graph
