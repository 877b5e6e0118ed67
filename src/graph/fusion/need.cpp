#include "graph/fusion/need.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace shapejit::graph {
namespace {

// The axis that the group's kernel is likely to run its vectors along, or kAbsent if it has rows.
int innermost_axis(const Group& group) {
  if (group.space.reduced.any() || group.stores.empty()) return kAbsent;
  const Dims& strides = group.stores[0].second.strides;
  int inner = kAbsent;
  for (int axis = 0; axis < std::ssize(strides) && strides.size() == group.space.extents.size(); ++axis) {
    if (group.space.extents[axis] > 1 &&
        (inner == kAbsent || std::abs(strides[axis]) < std::abs(strides[inner])))
      inner = axis;
  }
  return inner;
}

// Kernels take out of their loops what stands still in them, so not every repeat is an evaluation.
double evaluations_of(const Use& use, const Group& group, const ops::Reduction* rows, const Costs& costs) {
  const Space& space = group.space;
  const ops::AxisSet repeats = space.repeats(use.map);
  const auto points = static_cast<double>(ops::element_count(space.extents));
  const auto once_along = [&](ops::AxisSet axes) {
    return points / static_cast<double>(space.points_along(axes));
  };
  const double needed = points * use.share;
  if (repeats.none()) return needed;
  if (once_along(repeats) == 1) return 1;
  if (space.reduced.any() && (space.reduced & ~repeats).none())
    return std::min(needed, once_along(space.reduced));
  if (rows != nullptr && !rows->keeps_shape && use.share == 1 && Space(space).fit(*rows, use.map))
    return once_along(repeats);
  if ((space.cut_axes & repeats).any() && space.points_along(space.cut_axes) <= kMostShortPoints)
    return std::min(needed, once_along(space.cut_axes & repeats));

  // Once for each long row, but then alone in its vector, and with nothing to hide its latency.
  const double lone_value = costs.vector_bytes;
  const int inner = innermost_axis(group);
  if (inner == kAbsent || !repeats[inner]) return needed;
  return needed * std::min(1.0, lone_value / static_cast<double>(space.extents[inner]));
}

// Whether all uses follow one long axis of one group with one dimension.
bool suit_blocks(std::span<const int> uses, const TypedGraph& graph, const Grouping& grouping) {
  constexpr std::int64_t kFewestIndices = 64;
  const Use& first = grouping.uses[uses[0]];
  const Space& space = grouping.groups[first.group].space;
  return std::ranges::any_of(first.map.terms(), [&](const ops::IndexMap::Term& term) {
    if (term.axis == ops::IndexMap::kNoAxis || (space.reduced | space.cut_axes)[term.axis]) return false;
    const std::int64_t extent = graph.shape(first.node)[term.dim];
    if (extent < kFewestIndices || extent != space.extents[term.axis]) return false;
    return std::ranges::all_of(uses, [&](int use) {
      return grouping.uses[use].group == first.group && grouping.uses[use].map[term.dim] == term.axis;
    });
  });
}

std::int64_t largest_bytes(std::span<const ops::Layout> layouts) {
  std::int64_t most = 0;
  for (const ops::Layout& layout : layouts)
    most = std::max(most, ops::element_count(layout.shape) * size_of(layout.dtype));
  return most;
}

}  // namespace

Need need_of(std::span<const int> uses, const ops::Reduction* rows, const TypedGraph& graph,
             const Grouping& grouping, const Request& request) {
  const int node = grouping.uses[uses[0]].node;
  Need need{graph.elements(node), size_of(graph.loaded_dtype(node)), uses.size()};
  const auto elements = static_cast<double>(need.elements);
  ops::SmallVector<std::pair<int, double>, 4> by_group;
  for (const int id : uses) {
    const Use& use = grouping.uses[id];
    const double evaluations = evaluations_of(use, grouping.groups[use.group], rows, request.costs);
    need.evaluations += evaluations;
    auto* const known = std::ranges::find(by_group, use.group, &std::pair<int, double>::first);
    (known != by_group.end() ? *known : by_group.emplace_back(use.group, 0)).second += evaluations;
  }
  if (need.evaluations <= elements) return need;
  for (const auto& [group, evaluations] : by_group) need.passes += std::min(1.0, evaluations / elements);
  need.suits_blocks = suit_blocks(uses, graph, grouping);
  need.operand_bytes = std::max(largest_bytes(request.inputs), largest_bytes(request.outputs));
  return need;
}

}  // namespace shapejit::graph
