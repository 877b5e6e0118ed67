#pragma once

#include <span>

#include "graph/schedule.hpp"
#include "plan/stage_parts.hpp"
#include "x86/target.hpp"

namespace shapejit::plan {

// As graph::schedule, but every stage can add the terms of its Sums in the order that each has alone. A sum
// for which that does not hold gets a stage to itself.
graph::Schedule schedule_in_order(const graph::Graph& graph, std::span<const ops::Layout> inputs,
                                  std::span<const ops::Layout> outputs, const x86::Target& target,
                                  std::span<const int> zero_scales = {},
                                  std::span<const graph::PackedInput> packed = {});

}  // namespace shapejit::plan
