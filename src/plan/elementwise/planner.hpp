#pragma once

#include <span>
#include <vector>

#include "plan/launch.hpp"

namespace shapejit::plan {

StagePlan plan_body(const graph::Stage& stage, graph::Pointwise body, const Loops& loops,
                    const Context& context);

inline std::vector<int> sums_out_of_order(const graph::Stage& /*stage*/, graph::Pointwise /*body*/,
                                          const x86::Target& /*target*/) {
  return {};
}

// In nanoseconds on one thread.
double estimate_pointwise(const Loops& loops, const ir::Program& program, const Machine& machine);

// A program at each point of the loops, whose operands are its inputs and then its outputs.
StagePlan plan_pointwise(const ir::Program& program, const Loops& given, const Context& context);
// The same as one kernel of another launch, which finds each operand in one of these slots.
kernels::Elementwise describe_pointwise(const ir::Program& program, const Loops& given,
                                        std::span<const int> slots, const x86::Target& target,
                                        LaunchBuilder& builder);

}  // namespace shapejit::plan
