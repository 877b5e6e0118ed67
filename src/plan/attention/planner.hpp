#pragma once

#include <vector>

#include "plan/launch.hpp"

namespace shapejit::plan {

StagePlan plan_body(const graph::Stage& stage, const graph::Attention& body, const Loops& loops,
                    const Context& context);

// The attention's node, if the stage would not sum in the order that it has alone. The epilogue and the
// outputs can change which queries form a head.
std::vector<int> sums_out_of_order(const graph::Stage& stage, const graph::Attention& body,
                                   const x86::Target& target);

}  // namespace shapejit::plan
