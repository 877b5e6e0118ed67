#pragma once

#include <cstdint>
#include <string>

#include "kernels/elementwise/elementwise.hpp"
#include "plan/fit.hpp"
#include "plan/loops.hpp"
#include "plan/machine.hpp"
#include "plan/stage_parts.hpp"

namespace shapejit::plan {

// IR instructions up to which memory, and not arithmetic, sets a loop's pace.
inline constexpr int kLightProgram = 16;

struct ElementwisePlan {
  // A direct kernel holds every loop at its exact extent, and its slots are the call's buffers. Otherwise its
  // slots count from 0, one of its extents is a count, and it is called for each point of `outer`.
  bool direct = false;
  kernels::Elementwise kernel;
  double nanoseconds = 0;

  Loops outer;                              // its operands' slots are the call's buffers
  std::int64_t split_extent = 1;            // of the dimension that the kernel takes as its count
  std::vector<std::int64_t> split_strides;  // one for each operand
  std::int64_t granule = 1;                 // threads divide that dimension at multiples of this
  std::int64_t second_count = 0;
  std::vector<std::int64_t>
      given_strides;        // those that the kernel takes at run time, in the slots after its operands'
  bool aligns = false;      // a first short call brings the outputs to a cache line
  bool may_stream = false;  // the outputs bypass the caches, if they turn out to be aligned

  std::string explain() const;
};

// A stage that is estimated to take under `direct_nanoseconds` gets a direct kernel.
ElementwisePlan plan_elementwise(const parts::Stage& stage, const Machine& machine, double direct_nanoseconds,
                                 Fit fit = {});

// About how many instructions a program takes for each vector.
int work_of(const ir::Program& program);

// A kernel for exactly these loops, in this order.
kernels::Elementwise describe_elementwise(const x86::Target& target, ir::Program program, Loops loops);

}  // namespace shapejit::plan
