#pragma once

#include <cstdint>

#include "kernels/reduction/reduction.hpp"
#include "plan/launch.hpp"
#include "plan/reduction/steps.hpp"

namespace shapejit::plan {

// Vector registers that a sweep needs beside its accumulators.
inline constexpr int kWorkingRegisters = 4;

// The direction in which vectors get through the loops in fewer instructions.
kernels::Reduction::Walk choose_row_walk(const RowLoops& loops, int work, int sweeps,
                                         const x86::Target& target);
int vector_dim_of(const RowLoops& loops, kernels::Reduction::Walk walk);
// The partial totals that a kernel would add to a row's total one after another.
std::int64_t count_segments(const RowLoops& loops, kernels::Reduction::Walk walk, const x86::Target& target);
// The most parts into which threads could divide the rows.
std::int64_t count_blocks(const RowLoops& loops, kernels::Reduction::Walk walk);

// One kernel, which threads call for blocks of rows.
Launch launch_rows(const RowLoops& loops, RowSteps steps, kernels::Reduction::Walk walk,
                   const Machine& machine);

}  // namespace shapejit::plan
