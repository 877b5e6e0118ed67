#pragma once

#include <vector>

#include "plan/contraction/orientation.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

StagePlan plan_body(const graph::Stage& stage, const graph::Product& body, const Loops& loops,
                    const Context& context);
// All of that which follows the choice of a tiling.
StagePlan plan_tiled(const graph::Stage& stage, TiledGemm tiled, const Context& context);

// There are none, since a product has a tiling for every order.
inline std::vector<int> sums_out_of_order(const graph::Stage& /*stage*/, const graph::Product& /*body*/,
                                          const x86::Target& /*target*/) {
  return {};
}

}  // namespace shapejit::plan
