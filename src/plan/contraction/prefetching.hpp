#pragma once

#include "plan/contraction/planner.hpp"
#include "plan/machine.hpp"

namespace shapejit::plan {

// Tells a pass's kernel what to fetch while it multiplies: whatever the plan's loops will need next.
void plan_prefetching(const MatmulPlan& plan, const Machine& machine, kernels::Matmul& kernel);

}  // namespace shapejit::plan
