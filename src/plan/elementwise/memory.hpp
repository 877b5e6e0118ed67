#pragma once

#include <cstdint>

#include "plan/launch.hpp"

namespace shapejit::plan {

// The memory that all operands cover.
std::int64_t bytes_of(const Loops& loops);

// Whether vectors along `dim` come from memory and go back as they are, with no shuffles and few tails.
bool has_long_plain_runs(const Loops& loops, int dim);
// What divides the estimate for a program on such runs, with so many bytes in all.
double speedup_of_plain_runs(const ir::Program& program, std::int64_t bytes, const Machine& machine);

// These fit a kernel to the caches. It has the innermost of the loops.

// Whether strips align their outputs, and whether those bypass the caches.
void plan_stores(AlignedStrips& strips, kernels::Elementwise& kernel, const Loops& loops,
                 const Machine& machine);
// Prefetches, slabs and the width of its vectors.
void plan_fetching(kernels::Elementwise& kernel, const Loops& loops, const Machine& machine);

}  // namespace shapejit::plan
