#include "plan/contraction/grid/footprint.hpp"

#include <algorithm>
#include <cmath>

#include "plan/estimates.hpp"

namespace shapejit::plan {

using kernels::kLineBytes;

Box box_of_one_result(const Summation& summation) {
  Box box;
  for (int dim = 0; dim < summation.loops.rank(); ++dim)
    box.push_back(dim < summation.kept ? 1 : summation.extent(dim));
  return box;
}

Box box_of_all(const Summation& summation) {
  Box box;
  for (const Amount extent : summation.loops.extents) box.push_back(extent);
  return box;
}

Footprints::Footprints(const Summation& summation) {
  for (const Strided& operand : summation.loops.operands) {
    Walk& walk = walks_.emplace_back(Walk{real(size_of(operand.dtype))});
    for (int dim = 0; dim < summation.loops.rank(); ++dim) {
      const std::int64_t bytes = std::abs(operand.strides[dim]);
      if (bytes != 0)
        walk.by_length.push_back(
            {real(bytes), std::max<double>(kLineBytes, real(bytes & -bytes)), dim, bytes % kLineBytes == 0});
    }
    std::ranges::sort(walk.by_length, {}, &Step::bytes);
    walk.by_alignment = walk.by_length;
    std::ranges::sort(walk.by_alignment, {}, &Step::alignment);
  }
}

// Steps that stay within what shorter ones reach, as a window's do, only lengthen that.
Footprint Footprints::of(int operand, const Box& box) const {
  const Walk& walk = walks_[operand];
  double run = walk.element_bytes;
  double runs = 1;
  double spacing = 0;  // of the outermost series of runs, and how many it has
  double count = 1;
  bool is_aligned = true;
  for (const Step& step : walk.by_length) {
    const double further = real(box[step.dim] - 1);
    if (further == 0) continue;
    if (spacing == 0 && step.bytes < run + kLineBytes) {
      run += step.bytes * further;
    } else if (step.bytes <= spacing * count) {
      count += step.bytes / spacing * further;
    } else {
      runs *= count;
      spacing = step.bytes;
      count = further + 1;
    }
    is_aligned &= spacing == 0 || step.is_whole_lines;
  }
  // Runs that start anywhere mostly touch a further line.
  const double lines = is_aligned ? std::ceil(run / kLineBytes) : (run - walk.element_bytes) / kLineBytes + 1;
  return {runs * count * lines, runs * count, runs == 1 ? spacing : 0};
}

double Footprints::bytes_in(const Box& box) const {
  double bytes = 0;
  for (int operand = 0; operand < std::ssize(walks_); ++operand) bytes += of(operand, box).bytes();
  return bytes;
}

// Each dimension varies the bits of an address from its alignment up, or else the next ones that none varies.
double Footprints::sets_of(int operand, const Box& box, double period) const {
  double sets = 1;
  double reach = kLineBytes;
  for (const Step& step : walks_[operand].by_alignment) {
    const double lines = std::ceil(real(box[step.dim]) * std::min(1.0, step.bytes / kLineBytes));
    if (lines == 1) continue;
    reach = std::max(reach, step.alignment);
    if (reach >= period) break;
    sets *= std::min(lines, period / reach);
    reach *= lines;
  }
  return sets;
}

}  // namespace shapejit::plan
