// Hands each stage to the planner for its body, whose folder has plan_body() and sums_out_of_order().

#include "plan/stages.hpp"

#include <algorithm>
#include <stdexcept>

#include "graph/blockwise/blockwise.hpp"
#include "graph/fusion/activations.hpp"
#include "graph/fusion/prologues.hpp"
#include "graph/fusion/repeats.hpp"
#include "graph/fusion/seams.hpp"
#include "plan/attention/planner.hpp"
#include "plan/contraction/grid/planner.hpp"
#include "plan/contraction/planner.hpp"
#include "plan/contraction/prologues.hpp"
#include "plan/elementwise/planner.hpp"
#include "plan/reduction/planner.hpp"
#include "plan/scatter/planner.hpp"

namespace shapejit::plan {

namespace {

// A sum whose order its stage would change gets a stage to itself.
graph::Schedule schedule_in_order(const graph::Graph& graph, graph::Request request,
                                  const x86::Target& target) {
  for (std::vector<int> lone_sums;; request.lone_sums = lone_sums) {
    graph::Schedule schedule = graph::schedule(graph, request);
    std::vector<int> found;
    for (const graph::Stage& stage : schedule.stages) {
      if (stage.sums.empty()) continue;
      const auto check = [&](const auto& body) { return sums_out_of_order(stage, body, target); };
      std::ranges::copy(std::visit(check, stage.body), std::back_inserter(found));
    }
    if (found.empty()) return schedule;
    if (std::ranges::find_first_of(found, lone_sums) != found.end())
      throw std::logic_error("a sum is out of order in a stage of its own");
    lone_sums.insert(lone_sums.end(), found.begin(), found.end());
  }
}

}  // namespace

graph::Schedule schedule_for(const graph::Graph& graph, graph::Request request, const Machine& machine) {
  request.features = machine.target.features();
  request.costs = {machine.target.vector_bytes(), machine.l2_bytes, machine.l3_bytes};
  graph::Schedule schedule = schedule_in_order(graph, request, machine.target);
  if (schedule.stages.size() < 2 && request.packed.empty()) return schedule;
  graph::read_through_repeats(schedule, request.first_temporary());
  graph::fuse_prologues(schedule, request.first_temporary(),
                        [&](const graph::Stage& product) { return prologues_pay(product, machine); });
  graph::quantize_activations(schedule, request.first_temporary(), request.features);
  graph::run_in_blocks(schedule, request.first_temporary(), request.costs);
  graph::run_across_seams(schedule);
  return schedule;
}

StagePlan plan_stage(const graph::Stage& stage, const Loops& loops, const Context& context) {
  return std::visit([&](const auto& body) { return plan_body(stage, body, loops, context); }, stage.body);
}

}  // namespace shapejit::plan
