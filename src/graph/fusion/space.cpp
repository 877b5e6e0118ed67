#include "graph/fusion/space.hpp"

namespace shapejit::graph {

ops::AxisSet Space::repeats(const ops::IndexMap& map) const {
  ops::AxisSet free;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) free[axis] = extents[axis] != 1;
  for (const ops::IndexMap::Term& term : map.terms()) {
    if (term.axis != ops::IndexMap::kNoAxis) free.reset(term.axis);
  }
  return free;
}

bool Space::fit(const ops::Reduction& reduction, const ops::IndexMap& map) {
  if (reductions == kMaxReductions) return false;
  ops::AxisSet row = repeats(map);
  if (reduction.keeps_shape) {
    if (row.any()) return false;
    for (const ops::IndexMap::Term& term : map.terms()) row[term.axis] = reduction.dims[term.dim];
  } else if (row.none() && reduced.none()) {
    row = grow(reduction.row);
  } else if (extents_along(row) != reduction.row) {
    return false;
  }
  if ((reduced.any() && reduced != row) || (cut_axis != kAbsent && row[cut_axis])) return false;
  reduced = row;
  ++reductions;
  return true;
}

ops::IndexMap Space::with_rows(ops::IndexMap map) const {
  for (int axis = 0, sum = ops::IndexMap::kFirstSum; axis < std::ssize(extents); ++axis) {
    if (reduced[axis]) map.add(sum++, axis);
  }
  return map;
}

bool Space::cut(int axis) {
  if (reduced[axis] || (cut_axis != kAbsent && cut_axis != axis)) return false;
  cut_axis = axis;
  return true;
}

Dims Space::extents_along(ops::AxisSet axes) const {
  Dims along;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (axes[axis]) along.push_back(extents[axis]);
  }
  return along;
}

// Nothing runs along a unit axis, so those are taken first. That keeps the rank within the operand's.
ops::AxisSet Space::grow(const Dims& row) {
  ops::AxisSet grown;
  for (std::size_t axis = 0; const std::int64_t extent : row) {
    while (axis < extents.size() && extents[axis] != 1) ++axis;
    if (axis == extents.size()) extents.push_back(1);
    extents[axis] = extent;
    grown.set(axis);
  }
  return grown;
}

}  // namespace shapejit::graph
