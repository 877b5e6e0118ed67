#pragma once

#include <vector>

#include "ir/program.hpp"
#include "ops/call.hpp"

namespace shapejit::graph {

class TypedGraph;

// What operators ask of run-time scalars, to be checked at each call. A Ref in a check counts through the
// graph's inputs, and then through the outputs of `computed`.
struct NumberChecks {
  std::vector<ops::NumberCheck> checks;
  ir::Program computed;     // the checked scalars that are no inputs
  std::vector<int> inputs;  // the graph's input behind each of that program's
};

NumberChecks number_checks_of(const TypedGraph& graph);

}  // namespace shapejit::graph
