#include "graph/fusion/parts.hpp"

#include <algorithm>
#include <utility>

namespace shapejit::graph {
namespace {

// Long parts share one pass, as the halves of a rotary embedding do, until they would be more streams of
// memory than the processor follows.
constexpr std::size_t kMostLongParts = 4;
// Uses that a stage may compute in all, if unequal pieces are cut into single indices to share it.
constexpr std::int64_t kMostUsesInSingleIndices = 128;

// Whether the results have whole pages between two indices of each cut axis.
bool cuts_lie_apart(const Grouping& grouping, const Group& group) {
  constexpr std::int64_t kPageBytes = 4096;
  const std::size_t rank = group.space.extents.size();
  return std::ranges::all_of(group.stores, [&](const auto& store) {
    const auto& [use, destination] = store;
    const Dims strides = grouping.uses[use].map.strides_along(destination.strides, rank);
    return std::ranges::all_of(group.space.cuts, [&](const Cut& cut) {
      return std::abs(strides[cut.axis]) * size_of(destination.dtype) >= kPageBytes;
    });
  });
}

// Whether one stage takes every index of the cut axes side by side, so that it writes whole lines at once.
bool goes_index_by_index(const Grouping& grouping, const Group& group) {
  const Space& space = group.space;
  const std::int64_t points = space.points_along(space.cut_axes);
  if (points > kMostShortPoints || space.reduced.any()) return false;
  std::int64_t parts = 1;
  for (int axis = 0; axis < std::ssize(space.extents); ++axis)
    parts *= 1 + std::ranges::count(space.cuts, axis, &Cut::axis);
  const bool are_equal = std::ranges::all_of(space.cuts, [&](const Cut& cut) {
    return space.cut_axes.count() == 1 && points % parts == 0 && cut.index % (points / parts) == 0;
  });
  if (parts == points) return true;
  if (are_equal && std::cmp_less_equal(parts, kMostLongParts)) return false;
  if (cuts_lie_apart(grouping, group)) return false;
  return points * std::ssize(group.computed) <= kMostUsesInSingleIndices;
}

// The indices at which parts start along an axis, and then its extent.
std::vector<std::int64_t> bounds_along(const Space& space, int axis, bool at_every_index) {
  std::vector<std::int64_t> bounds{0};
  for (const Cut& cut : space.cuts) {
    if (cut.axis == axis && !at_every_index) bounds.push_back(cut.index);
  }
  while (at_every_index && std::ssize(bounds) < space.extents[axis]) bounds.push_back(std::ssize(bounds));
  bounds.push_back(space.extents[axis]);
  return bounds;
}

}  // namespace

std::vector<Parts> cut_into_parts(const Grouping& grouping, const Group& group) {
  const Space& space = group.space;
  const bool by_index = goes_index_by_index(grouping, group);
  std::vector<std::pair<Dims, Dims>> boxes(1);  // a corner and extents
  for (int axis = 0; axis < std::ssize(space.extents); ++axis) {
    const std::vector<std::int64_t> bounds = bounds_along(space, axis, by_index && space.cut_axes[axis]);
    for (const std::pair<Dims, Dims>& box : std::exchange(boxes, {})) {
      for (std::size_t i = 1; i < bounds.size(); ++i) {
        auto& [corner, extents] = boxes.emplace_back(box);
        corner.push_back(bounds[i - 1]);
        extents.push_back(bounds[i] - bounds[i - 1]);
      }
    }
  }

  std::vector<Parts> stages;
  for (const auto& box : boxes) {
    auto host = std::ranges::find_if(stages, [&](const Parts& each) {
      return (by_index || each.corners.size() < kMostLongParts) && each.extents == box.second;
    });
    if (host == stages.end()) host = stages.insert(host, {box.second});
    host->corners.push_back(box.first);
  }
  return stages;
}

}  // namespace shapejit::graph
