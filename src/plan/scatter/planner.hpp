#pragma once

#include <vector>

#include "plan/launch.hpp"

namespace shapejit::plan {

StagePlan plan_body(const graph::Stage& stage, graph::Scatter body, const Loops& given,
                    const Context& context);

inline std::vector<int> sums_out_of_order(const graph::Stage& /*stage*/, graph::Scatter /*body*/,
                                          const x86::Target& /*target*/) {
  return {};
}

}  // namespace shapejit::plan
