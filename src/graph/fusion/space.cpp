#include "graph/fusion/space.hpp"

#include <algorithm>
#include <utility>

namespace shapejit::graph {
namespace {

// Cuts along several axes multiply, and each part may need a kernel. These allow for three periodic axes.
constexpr std::int64_t kMostGridParts = 32;

bool makes_too_many_parts(const std::vector<Cut>& cuts, ops::AxisSet axes) {
  std::int64_t parts = 1;
  for (int axis = 0; axis < static_cast<int>(axes.size()) && parts <= kMostGridParts; ++axis)
    parts *= axes[axis] ? 1 + std::ranges::count(cuts, axis, &Cut::axis) : 1;
  return axes.count() > 1 && parts > kMostGridParts;
}

}  // namespace

ops::AxisSet Space::repeats(const ops::IndexMap& map) const {
  ops::AxisSet free;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) free[axis] = extents[axis] != 1;
  for (const ops::IndexMap::Term& term : map.terms()) {
    if (term.axis != ops::IndexMap::kNoAxis) free.reset(term.axis);
  }
  return free;
}

bool Space::fit(const ops::Reduction& reduction, const ops::IndexMap& map) {
  constexpr std::int64_t kShortRow = 16;  // elements
  // Vectors run either along rows or across them, so long rows of both kinds cannot share a stage.
  const bool is_spaced = reduction.spacing != 0;
  if (reductions == kMaxReductions ||
      (reductions > 0 && is_spaced != has_spaced_rows && reduction.length() > kShortRow))
    return false;
  ops::AxisSet row = repeats(map);
  if (reduction.keeps_shape) {
    if (row.any()) return false;
    for (const ops::IndexMap::Term& term : map.terms()) row[term.axis] = reduction.dims[term.dim];
  } else if (row.none() && reduced.none()) {
    row = grow(reduction.row);
  } else if (extents_along(row) != reduction.row) {
    return false;
  }
  if ((reduced.any() && reduced != row) || (cut_axes & row).any()) return false;
  reduced = row;
  ++reductions;
  has_spaced_rows = is_spaced;
  return true;
}

ops::IndexMap Space::with_rows(ops::IndexMap map) const {
  for (int axis = 0, sum = ops::IndexMap::kFirstSum; axis < std::ssize(extents); ++axis) {
    if (reduced[axis]) map.add(sum++, axis);
  }
  return map;
}

bool Space::cut(const ops::Join& join, const ops::IndexMap& map) {
  ops::AxisSet axes;
  std::int64_t start = 0;
  std::int64_t step = 0;
  for (const auto [dim, axis, multiple] : map.terms()) {
    if (std::cmp_not_equal(dim, join.dim)) continue;
    (axis == ops::IndexMap::kNoAxis ? start : step) = multiple;
    if (axis != ops::IndexMap::kNoAxis) axes.set(axis);
  }
  // A reshape may have split the cat's dimension over several axes. Those are cut at every index.
  const bool is_split = axes.count() > 1;
  if ((axes & reduced).any() || (is_split && points_along(axes) > kMostShortPoints)) return false;

  std::vector<Cut> all = cuts;
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    if (!axes[axis]) continue;
    for (std::int64_t index = 1; is_split && index < extents[axis]; ++index) all.push_back({axis, index});
    for (const ops::Join::Piece& piece : join.pieces) {
      // The first one on the far side of the piece's beginning.
      const std::int64_t index =
          step > 0 ? (piece.begin - start + step - 1) / step : (start - piece.begin - step) / -step;
      if (!is_split && index > 0 && index < extents[axis]) all.push_back({axis, index});
    }
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  ops::AxisSet all_axes;
  for (const Cut& each : all) all_axes.set(each.axis);
  if (makes_too_many_parts(all, all_axes)) return false;
  cuts = std::move(all);
  cut_axes = all_axes;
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
