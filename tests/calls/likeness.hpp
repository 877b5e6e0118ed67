#pragma once

#include <cstdint>
#include <vector>

#include "calls/case.hpp"
#include "ops/layout.hpp"
#include "x86/target.hpp"

namespace shapejit::test {

// How near a result must come to the interpreter's. Sums run in any order and estimates are the processor's
// own, and the operators after either can make any difference out of its last bit.
enum class Likeness : std::uint8_t { kExact, kClose, kUnknown };

struct Likenesses {
  Likenesses(const Case& c, x86::Target target);

  std::vector<Likeness> of_results;
  bool has_sums = false;            // then the inputs must be small whole numbers
  bool has_unsure_indices = false;  // one that is in range on one processor might not be on another
};

// Of the case's inputs, as if they were row-major.
std::vector<ops::Layout> dense_layouts(const Case& c);

}  // namespace shapejit::test
