#pragma once

#include <optional>
#include <vector>

#include "graph/inference.hpp"

namespace shapejit::graph {

// What computing one element of a node takes, with all that would be computed along with it. What several
// nodes read counts a part towards each.
struct Work {
  double instructions = 0;  // as in Costs, and one for each load
  double bytes = 0;         // that it reads, leaving out broadcasts and sums
  double joints = 0;        // of cats, each of which may cost a stage
  double sums = 0;          // matmuls and reductions, which are stored if the node is repeated
};

// Lowers each node once, and only when it is asked about.
class WorkEstimates {
 public:
  WorkEstimates(const TypedGraph& graph, ir::Features features) : graph_(graph), features_(features) {}

  const Work& of(int node);

 private:
  void count_readers();
  bool is_computed_with(int node, const Operand& operand) const;
  double own_instructions(int node) const;
  Work add_up(int node) const;

  const TypedGraph& graph_;
  ir::Features features_;
  std::vector<int> readers_;
  std::vector<std::optional<Work>> known_;
};

}  // namespace shapejit::graph
