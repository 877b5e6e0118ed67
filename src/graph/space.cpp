#include "graph/space.hpp"

namespace shapejit::graph {

ops::AxisSet Space::repeats(const ops::AxisMap& axes) const {
  ops::AxisSet free;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) free[axis] = extents[axis] != 1;
  for (std::size_t dim = 0; dim < kMaxRank; ++dim) {
    if (axes[dim] != ops::AxisMap::kNone) free.reset(axes[dim]);
  }
  return free;
}

bool Space::fit(const ops::Reduction& reduction, const ops::AxisMap& axes) {
  if (reductions == kMaxReductions || !fit_rows(reduction, axes)) return false;
  ++reductions;
  return true;
}

bool Space::fit_rows(const ops::Reduction& reduction, const ops::AxisMap& axes) {
  const ops::AxisSet free = repeats(axes);
  if (reduction.keeps_shape) {
    ops::AxisSet row;
    for (std::size_t dim = 0; dim < kMaxRank; ++dim) {
      if (reduction.dims[dim]) row.set(axes[dim]);
    }
    return free.none() && reduce(row);
  }
  if (free.none() && reduced.none()) {
    grow(reduction.row);
    return true;
  }
  Dims row;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (free[axis]) row.push_back(extents[axis]);
  }
  return row == reduction.row && reduce(free);
}

ops::AxisMap Space::operand_axes(const ops::Reduction& reduction, const ops::AxisMap& axes) const {
  ops::AxisMap operand = reduction.axes.then(axes, kMaxRank);
  for (std::size_t dim = 0, axis = 0; dim < kMaxRank && !reduction.keeps_shape; ++dim) {
    if (!reduction.dims[dim]) continue;
    while (!reduced[axis]) ++axis;
    operand.set(dim, axis++);
  }
  return operand;
}

bool Space::cut(int axis) {
  if (reduced[axis] || (cut_axis != kAbsent && cut_axis != axis)) return false;
  cut_axis = axis;
  return true;
}

bool Space::reduce(ops::AxisSet axes) {
  if ((reduced.any() && reduced != axes) || (cut_axis != kAbsent && axes[cut_axis])) return false;
  reduced = axes;
  return true;
}

// Nothing runs along a unit axis, so those are taken first. That keeps the rank within the operand's.
void Space::grow(const Dims& row) {
  std::size_t axis = 0;
  for (const std::int64_t extent : row) {
    while (axis < extents.size() && extents[axis] != 1) ++axis;
    if (axis == extents.size()) extents.push_back(1);
    extents[axis] = extent;
    reduced.set(axis);
  }
}

}  // namespace shapejit::graph
