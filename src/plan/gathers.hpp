#pragma once

#include "plan/core.hpp"
#include "plan/loops.hpp"

// What follows for any loops from operands that are displaced.
namespace shapejit::plan {

// Elements that share an index, from which on a vector for each such row beats moving them one by one.
inline constexpr int kShortestGatheredRow = 3;

// Whether vectors along `dim` move the operand's elements a whole row at a time.
bool moves_by_rows(const Loops& loops, const Strided& operand, int dim);

// Whether a value is the same all along `dim`. The program's inputs are the first operands.
bool is_one_value_along(const Loops& loops, int dim, const ir::Program& program, ir::ValueId value);

// What they cost beyond their strides, on one thread, if vectors run along `dim`.
double nanoseconds_to_displace(const Loops& loops, int dim, const Machine& machine);

}  // namespace shapejit::plan
