#pragma once

#include <cstdint>
#include <vector>

#include "plan/reduction/steps.hpp"

namespace shapejit::plan {

// As in the distances between all pairs of points, an outer loop may visit the same rows of an operand again
// and again. If the first cache cannot hold them, they are cut into sets that it can, each of which goes
// through the outer loops by itself. Gives the loops of the whole sets and those of any rest, or else `loops`
// alone.
std::vector<RowLoops> cut_reused_rows(const RowLoops& loops, std::int64_t l1_bytes);

}  // namespace shapejit::plan
