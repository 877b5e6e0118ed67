#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/costs.hpp"
#include "graph/fusion/work.hpp"

namespace shapejit::graph {

// Past this many uses a node is stored whatever that costs, which bounds all work by the size of the graph.
inline constexpr std::size_t kMostUses = 64;

// What the stages that use a pointwise node need of it.
struct Need {
  std::int64_t elements = 0;
  int element_bytes = 0;
  std::size_t uses = 0;
  double evaluations = 0;          // if each use computed it
  double passes = 0;               // over all its elements, by different stages
  bool is_stored_anyway = false;   // by a stage of its own, to an output that later stages can read
  bool suits_blocks = false;       // its one reader could take it block by block
  std::int64_t operand_bytes = 0;  // of the call's largest
};

// Weighs computing a node for each use against a trip through a temporary. The caller fills in the name.
Choice choose_to_store(const Need& need, const Work& work, const Costs& costs);

}  // namespace shapejit::graph
