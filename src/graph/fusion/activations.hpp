#pragma once

#include "graph/stage.hpp"

namespace shapejit::graph {

// Where a product's weight asks for 8-bit activations, has a stage before it write the other factor as
// ir::Unpacking::Records. That stage takes over the factor's prologue. Products of one factor share it.
void quantize_activations(Schedule& schedule, int first_temporary, ir::Features features);

}  // namespace shapejit::graph
