#pragma once

#include <cstdint>

#include "plan/elementwise/planner.hpp"
#include "plan/loops.hpp"
#include "plan/machine.hpp"

namespace shapejit::plan {

// The memory that all operands cover.
std::int64_t bytes_of(const Loops& loops);

// Fits a plan to the caches: alignment, streaming, prefetching, panels and the width of its vectors.
// `work` is the program's length in IR instructions.
void plan_memory(ElementwisePlan& plan, const Loops& loops, const Machine& machine, int work);

}  // namespace shapejit::plan
