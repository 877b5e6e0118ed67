#pragma once

#include <vector>

#include "plan/launch.hpp"

namespace shapejit::plan {

// Whether a product runs as a grid, and not as a batch of matrix products. That decides the order of its
// terms, so it rests on the product alone.
bool runs_as_grid(const graph::Stage& product, const Machine& machine);

StagePlan plan_grid(const graph::Stage& stage, const Loops& loops, const Context& context);

inline StagePlan plan_body(const graph::Stage& stage, const graph::Pooling& /*body*/, const Loops& loops,
                           const Context& context) {
  return plan_grid(stage, loops, context);
}

// There are none, since a grid's order follows its factors.
inline std::vector<int> sums_out_of_order(const graph::Stage& /*stage*/, const graph::Pooling& /*body*/,
                                          const x86::Target& /*target*/) {
  return {};
}

}  // namespace shapejit::plan
