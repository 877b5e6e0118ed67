#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/contraction/grid/summation.hpp"

namespace shapejit::plan {

inline constexpr double kWaysOfL2 = 16;
inline constexpr double kUsablePartOfL2 = 0.7;

// An extent for each of a summation's dimensions.
using Box = ops::SmallVector<std::int64_t, 12>;

// The box that has all of the sums, and one result.
Box box_of_one_result(const Summation& summation);
Box box_of_all(const Summation& summation);

// The memory that an operand has in a box.
struct Footprint {
  double lines = 0;
  double runs = 0;     // of neighbouring lines
  double spacing = 0;  // in bytes, if there are several runs and they are evenly spaced

  double bytes() const { return lines * kernels::kLineBytes; }
};

class Footprints {
 public:
  explicit Footprints(const Summation& summation);

  Footprint of(int operand, const Box& box) const;
  double bytes_in(const Box& box) const;  // of all operands
  // About how many sets it falls into, in a cache whose sets repeat after so many bytes.
  double sets_of(int operand, const Box& box, double period) const;

 private:
  struct Step {
    double bytes;
    double alignment;  // the largest power of two that divides it, or a line
    int dim;
    bool is_whole_lines;
  };

  struct Walk {
    double element_bytes;
    std::vector<Step> by_length;
    std::vector<Step> by_alignment;
  };

  std::vector<Walk> walks_;
};

}  // namespace shapejit::plan
