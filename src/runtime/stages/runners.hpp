#pragma once

#include <memory>

#include "plan/attention/planner.hpp"
#include "plan/contraction/planner.hpp"
#include "plan/elementwise/planner.hpp"
#include "plan/reduction/planner.hpp"
#include "runtime/stage_runner.hpp"

namespace shapejit::runtime {

// For plans that are more than one direct call.
std::unique_ptr<StageRunner> make_runner(const plan::ElementwisePlan& plan, RoutineSource& routines);
std::unique_ptr<StageRunner> make_runner(const plan::MatmulPlan& plan, RoutineSource& routines);
std::unique_ptr<StageRunner> make_runner(const plan::AttentionPlan& plan, RoutineSource& routines);
std::unique_ptr<StageRunner> make_runner(const plan::RowsPlan& plan, RoutineSource& routines);

}  // namespace shapejit::runtime
