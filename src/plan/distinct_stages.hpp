#pragma once

#include <cstddef>
#include <vector>

#include "graph/stage.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {

// The stages of a schedule, with those that differ only in their buffers taken as one. So the layers of a
// model are planned once, and share their kernels.
struct DistinctStages {
  struct Instance {
    std::size_t distinct = 0;
    // What the numbers in its loops stand for: buffers, or in a BlockRun windows. If there are none, they
    // stand for themselves.
    std::vector<int> buffers;
  };

  explicit DistinctStages(const graph::Schedule& schedule);

  std::vector<Loops> loops;         // of each distinct stage, in the order of their first instances
  std::vector<Instance> instances;  // one for each stage of the schedule
};

// Turns the plan of a distinct stage into that of one instance.
void bind_instance(StagePlan& plan, const DistinctStages::Instance& instance);

}  // namespace shapejit::plan
