#pragma once

#include <cstdint>
#include <span>

#include "kernels/operand.hpp"

namespace shapejit::plan {

// How closely a plan's kernels follow its extents. Exact ones are as fast as can be. General ones take
// extents at run time, so that neighbouring shapes share them. Both give the same bits.
struct Fit {
  std::int64_t changing_extent = 0;  // the one that is likeliest to differ in the next call; 0 if exact

  bool is_general() const { return changing_extent != 0; }

  // In a dense tensor, the strides outside the changing extent change with it. This rewrites them in terms of
  // x86::kAnyLength, and says whether there were any.
  bool stretch(std::span<kernels::Operand> operands, std::span<const std::int64_t> extents) const;
};

}  // namespace shapejit::plan
