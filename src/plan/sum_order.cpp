#include "plan/sum_order.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "graph/schedule.hpp"
#include "plan/attention/planner.hpp"
#include "plan/reduction/order.hpp"

namespace shapejit::plan {
namespace {

// A product is never among them, since it has a tiling for every order.
std::vector<int> sums_out_of_order(const parts::Stage& stage, const x86::Target& target) {
  if (stage.sums.empty() || stage.product) return {};
  if (!stage.attention) return row_sums_out_of_order(stage, target);
  return attends_in_order(stage) ? std::vector<int>() : std::vector{stage.sums.front().node};
}

}  // namespace

graph::Schedule schedule_in_order(const graph::Graph& graph, std::span<const ops::Layout> inputs,
                                  std::span<const ops::Layout> outputs, const x86::Target& target,
                                  std::span<const int> zero_scales,
                                  std::span<const graph::PackedInput> packed) {
  for (std::vector<int> lone_sums;;) {
    graph::Schedule schedule =
        graph::schedule(graph, {inputs, outputs, target.features(), packed, zero_scales, lone_sums});
    std::vector<int> found;
    for (const graph::Stage& stage : schedule.stages) {
      if (stage.sums.empty() || std::holds_alternative<graph::Product>(stage.body)) continue;
      std::ranges::copy(sums_out_of_order(parts::of(stage), target), std::back_inserter(found));
    }
    if (found.empty()) return schedule;
    if (std::ranges::find_first_of(found, lone_sums) != found.end())
      throw std::logic_error("a sum is out of order in a stage of its own");
    lone_sums.insert(lone_sums.end(), found.begin(), found.end());
  }
}

}  // namespace shapejit::plan
