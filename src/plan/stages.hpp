#pragma once

#include "graph/schedule.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

// The stages of a call, as they suit a machine. The request needs no features or costs. Every stage can add
// the terms of its Sums in the order that each has alone.
graph::Schedule schedule_for(const graph::Graph& graph, graph::Request request, const Machine& machine);

// `loops` are those of the stage, with the amounts that change marked.
StagePlan plan_stage(const graph::Stage& stage, const Loops& loops, const Context& context);

}  // namespace shapejit::plan
