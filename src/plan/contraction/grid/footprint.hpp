#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/contraction/grid/contraction.hpp"

namespace shapejit::plan {

// The memory that an operand has in a box of a contraction's loops.
struct Footprint {
  double lines = 0;
  double runs = 0;  // of neighbouring lines

  double bytes() const { return lines * kernels::kLineBytes; }
};

class Footprints {
 public:
  explicit Footprints(const Contraction& contraction);

  // `box` has an extent for each dimension.
  Footprint of(int operand, std::span<const std::int64_t> box) const;

 private:
  struct Step {
    double bytes;
    int dim;
  };

  struct Walk {
    double element_bytes;
    std::vector<Step> steps;  // the shortest first
  };

  std::vector<Walk> walks_;
};

// The box that has all of the sums, and one result.
std::vector<std::int64_t> box_of_one_result(const Contraction& contraction);

}  // namespace shapejit::plan
