#pragma once

#include "kernels/elementwise/elementwise.hpp"

namespace shapejit::plan {

inline constexpr std::int64_t kLongRow = 256;  // elements: four vectors of bytes

// IR instructions up to which memory, and not arithmetic, sets a loop's pace.
inline constexpr int kLightProgram = 16;

// About how many instructions a program takes for each vector.
int work_of(const ir::Program& program);

// Completes a kernel whose target, program, extents and operands are set: how its vectors run through them.
kernels::Elementwise with_walk(kernels::Elementwise kernel);
// The copies of its program to interleave, in vectors that are not dense.
int choose_unroll(const kernels::Elementwise& kernel);

}  // namespace shapejit::plan
