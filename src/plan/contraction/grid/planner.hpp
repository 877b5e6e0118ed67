#pragma once

#include <optional>
#include <vector>

#include "plan/contraction/grid/partial_sums.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

// All of a grid on which the order of its terms rests: the factor whose memory they follow, if any, and its
// chunks.
struct GridOrder {
  std::optional<int> leader;
  std::optional<SumCut> cut;
};

// None if the product runs as a batch of matrix products. It depends on the product alone.
std::optional<GridOrder> grid_order_of(const graph::Stage& product, const Machine& machine);

// Whether it is faster with its prologues than with stages that store their factors.
bool prologues_pay(const graph::Stage& product, GridOrder order, const Machine& machine);

StagePlan plan_grid(const graph::Stage& stage, const Loops& loops, GridOrder order, const Context& context);

inline StagePlan plan_body(const graph::Stage& stage, const graph::Pooling& /*body*/, const Loops& loops,
                           const Context& context) {
  return plan_grid(stage, loops, {}, context);
}

// There are none, since a grid's order follows its factors.
inline std::vector<int> sums_out_of_order(const graph::Stage& /*stage*/, const graph::Pooling& /*body*/,
                                          const x86::Target& /*target*/) {
  return {};
}

}  // namespace shapejit::plan
