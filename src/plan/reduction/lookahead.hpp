#pragma once

#include "plan/core.hpp"
#include "plan/reduction/steps.hpp"

namespace shapejit::plan {

// No processor foresees which row of a table an embedding bag takes next. So a sweep across such rows reads
// its indices some way ahead too, and prefetches what they point at.
void prefetch_gathered_rows(RowSteps& steps, RowLoops& loops, const Machine& machine);

}  // namespace shapejit::plan
