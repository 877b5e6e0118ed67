#pragma once

#include "graph/schedule.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

// As graph::schedule, but every stage can add the terms of its Sums in the order that each has alone. A sum
// for which that does not hold gets a stage to itself.
graph::Schedule schedule_in_order(const graph::Graph& graph, graph::Request request,
                                  const x86::Target& target);

// `loops` are those of the stage, with the amounts that change marked.
StagePlan plan_stage(const graph::Stage& stage, const Loops& loops, const Context& context);

}  // namespace shapejit::plan
