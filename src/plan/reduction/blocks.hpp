#pragma once

#include <cstdint>
#include <vector>

#include "kernels/reduction/reduction.hpp"
#include "plan/fit.hpp"
#include "plan/machine.hpp"
#include "plan/reduction/steps.hpp"

namespace shapejit::plan {

// Vector registers that a sweep needs beside its accumulators.
inline constexpr int kWorkingRegisters = 4;

// One Rows kernel, and the calls of it that cover its loops.
struct RowsLaunch {
  kernels::Rows kernel;
  double nanoseconds = 0;
  // One call does it all, and the kernel's slots are the call's buffers.
  bool direct = false;

  // Otherwise it is called for each point of `outer` and each granule of its count. It takes the addresses of
  // those loops' operands, then one in scratch for each offset, and then the length.
  Loops outer;
  std::int64_t split_extent = 1;            // of the dimension that the kernel takes as its count
  std::vector<std::int64_t> split_strides;  // one for each operand of `outer`
  std::int64_t granule = 1;
  std::int64_t columns = 1;  // its second count
  std::int64_t length = 0;   // that its strides may be multiples of
  std::vector<std::int64_t> scratch_offsets;
  std::int64_t scratch_bytes = 0;  // for each thread

  std::int64_t units() const { return outer.points() * kernels::divide_up(split_extent, granule); }
};

// The direction in which vectors get through the loops in fewer instructions.
kernels::Rows::Walk choose_row_walk(const RowLoops& loops, int work, int sweeps, const x86::Target& target);
int vector_dim_of(const RowLoops& loops, kernels::Rows::Walk walk);
// The partial totals that a kernel would add to a row's total one after another.
std::int64_t count_segments(const RowLoops& loops, kernels::Rows::Walk walk, const x86::Target& target);
// The most parts into which threads could divide the rows.
std::int64_t count_blocks(const RowLoops& loops, kernels::Rows::Walk walk);

// Work that is estimated to take under `direct_nanoseconds` is one direct call, if it can be.
RowsLaunch plan_launch(const RowLoops& loops, RowSteps steps, kernels::Rows::Walk walk,
                       const Machine& machine, double direct_nanoseconds, Fit fit);

}  // namespace shapejit::plan
