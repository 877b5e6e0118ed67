#pragma once

#include <vector>

#include "graph/stage.hpp"
#include "kernels/reduction/reduction.hpp"
#include "plan/loops.hpp"
#include "plan/reduction/steps.hpp"
#include "x86/target.hpp"

namespace shapejit::plan {

// Segments that are added to a row's total one after another. Past that, the error would grow with the row.
inline constexpr std::int64_t kMostSegments = 128;

// All the choices on which the order of a row's terms rests. Kernels add nothing of their own to them.
struct RowOrder {
  Route route;  // through the stage's reduced dimensions
  kernels::Reduction::Walk walk = kernels::Reduction::Walk::kAlong;
  bool in_chunks = false;  // which are folded apart, and which threads divide

  bool operator==(const RowOrder&) const = default;
};

// That of the stage's Sums, which must be in order. A stage without any has the one that suits its work.
RowOrder row_order_of(const graph::Stage& stage, const graph::Reduction& body, const Loops& loops,
                      const x86::Target& target);

// The nodes of those Sums that the stage cannot fold in their own order, beside all else that it does.
std::vector<int> sums_out_of_order(const graph::Stage& stage, const graph::Reduction& body,
                                   const x86::Target& target);

// Follows the route through each row, and collapses the other dimensions in the memory order of the largest
// operand.
RowLoops collapse_rows(const Loops& loops, const Route& row);

}  // namespace shapejit::plan
