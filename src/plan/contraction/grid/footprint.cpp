#include "plan/contraction/grid/footprint.hpp"

#include <algorithm>
#include <cmath>

namespace shapejit::plan {

Footprints::Footprints(const Contraction& contraction) {
  for (const Strided& operand : contraction.loops.operands) {
    Walk& walk = walks_.emplace_back(Walk{static_cast<double>(size_of(operand.dtype))});
    for (int dim = 0; dim < contraction.loops.rank(); ++dim) {
      if (operand.strides[dim] != 0)
        walk.steps.push_back({std::abs(static_cast<double>(operand.strides[dim].value)), dim});
    }
    std::ranges::sort(walk.steps, {}, &Step::bytes);
  }
}

// Steps that stay within what shorter ones reach, as a window's do, only lengthen that.
Footprint Footprints::of(int operand, std::span<const std::int64_t> box) const {
  const Walk& walk = walks_[operand];
  double run = walk.element_bytes;
  double runs = 1;
  double spacing = 0;  // of the outermost series of runs, and how many it has
  double count = 1;
  for (const auto& [bytes, dim] : walk.steps) {
    const auto further = static_cast<double>(box[dim] - 1);
    if (further == 0) continue;
    if (spacing == 0 && bytes < run + kernels::kLineBytes) {
      run += bytes * further;
    } else if (bytes < spacing * count) {
      count += bytes / spacing * further;
    } else {
      runs *= count;
      spacing = bytes;
      count = further + 1;
    }
  }
  return {runs * count * std::ceil(run / kernels::kLineBytes), runs * count};
}

std::vector<std::int64_t> box_of_one_result(const Contraction& contraction) {
  std::vector<std::int64_t> box(contraction.loops.extents.begin(), contraction.loops.extents.end());
  std::fill_n(box.begin(), contraction.kept, 1);
  return box;
}

}  // namespace shapejit::plan
