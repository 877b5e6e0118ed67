#pragma once

#include "plan/launch.hpp"
#include "plan/reduction/order.hpp"

namespace shapejit::plan {

// Usually one kernel, whose rows threads divide. Rows that are too long for an accurate sum, or too few for
// threads, are cut into chunks that depend on the layout alone; then each step is a launch of its own over
// all the rows, and further launches fold the chunks' totals.
StagePlan plan_body(const graph::Stage& stage, const graph::Reduction& body, const Loops& loops,
                    const Context& context);

}  // namespace shapejit::plan
