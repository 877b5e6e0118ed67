#include "plan/loops.hpp"

#include <algorithm>
#include <numeric>

namespace shapejit::plan {
namespace {

Amount stride_along(const Strided& operand, const Leg& leg) {
  return operand.strides[leg.dim] * (leg.backwards ? -1 : 1);
}

bool can_merge(const Loops& loops, const Leg& outer, const Leg& inner) {
  return std::ranges::all_of(loops.operands, [&](const Strided& operand) {
    return stride_along(operand, outer) == stride_along(operand, inner) * loops.extents[inner.dim];
  });
}

}  // namespace

Loops Loops::select(std::span<const int> dims) const {
  const auto pick = [&](const std::vector<Amount>& values, Amount for_unit) {
    std::vector<Amount> picked(dims.size());
    std::ranges::transform(dims, picked.begin(),
                           [&](int dim) { return dim == kUnit ? for_unit : values[dim]; });
    return picked;
  };
  Loops result{pick(extents, 1)};
  result.operands.reserve(operands.size());
  for (const Strided& each : operands)
    result.operands.push_back(
        {each.buffer, each.dtype, pick(each.strides, 0), each.offset, each.is_positions, each.reach});
  return result;
}

Loops Loops::select_range(int first, int end) const { return select(dims_between(first, end)); }

bool any_changes(std::span<const Amount> amounts) { return std::ranges::any_of(amounts, &Amount::changes); }

Loops loops_of(const graph::Stage& stage) {
  Loops loops{{stage.extents.begin(), stage.extents.end()}};
  loops.operands.reserve(stage.reads.size() + stage.writes.size());
  for (const auto* accesses : {&stage.reads, &stage.writes}) {
    for (const graph::Access& access : *accesses) {
      const int size = size_of(access.dtype);
      std::vector<Amount> strides(loops.rank());
      // The stride of a unit dimension may be anything, even too large to count in bytes.
      for (int dim = 0; dim < loops.rank(); ++dim)
        strides[dim] = stage.extents[dim] > 1 ? access.strides[dim] * size : 0;
      loops.operands.push_back({access.buffer, access.dtype, std::move(strides), access.offset * size,
                                access.is_positions(), access.reach * size});
    }
  }
  return loops;
}

Route find_route(const Loops& loops, int leader, const std::function<bool(int dim)>& includes) {
  const std::vector<Amount>& strides = loops.operands[leader].strides;
  Route route;
  route.reserve(loops.rank());
  for (int dim = 0; dim < loops.rank(); ++dim) {
    if (loops.extents[dim] != 1 && (!includes || includes(dim)))
      route.push_back({.dim = dim, .backwards = strides[dim] < 0});
  }
  std::ranges::sort(route, {},
                    [&](const Leg& leg) { return std::pair(-std::abs(strides[leg.dim]), leg.dim); });
  for (std::size_t i = 1; i < route.size(); ++i) route[i].merges = can_merge(loops, route[i - 1], route[i]);
  return route;
}

bool can_follow(const Loops& loops, const Route& route) {
  const auto is_blocked = [&](const Leg& outer, const Leg& inner) {
    return inner.merges && !can_merge(loops, outer, inner);
  };
  return std::ranges::adjacent_find(route, is_blocked) == route.end();
}

Loops follow(const Loops& loops, const Route& route) {
  Loops result;
  result.extents.reserve(route.size());
  for (const Leg& leg : route) {
    Amount& extent = leg.merges ? result.extents.back() : result.extents.emplace_back(1);
    extent = extent * loops.extents[leg.dim];
  }
  result.operands.reserve(loops.operands.size());
  for (const Strided& each : loops.operands) {
    Strided& operand = result.operands.emplace_back(
        Strided{each.buffer, each.dtype, {}, each.offset, each.is_positions, each.reach});
    operand.strides.reserve(result.extents.size());
    for (const Leg& leg : route) {
      if (leg.backwards)
        operand.offset = operand.offset + (loops.extents[leg.dim] + -1) * each.strides[leg.dim];
      if (leg.merges) operand.strides.pop_back();
      operand.strides.push_back(stride_along(each, leg));
    }
  }
  return result;
}

int take_longest(std::vector<int>& dims, const Loops& loops, const std::function<bool(int dim)>& suits) {
  int best = Loops::kUnit;
  for (const int dim : dims) {
    if (suits(dim) && (best == Loops::kUnit || loops.extents[dim] >= loops.extents[best])) best = dim;
  }
  std::erase(dims, best);
  return best;
}

std::vector<int> dims_between(int first, int end) {
  std::vector<int> dims(end - first);
  std::iota(dims.begin(), dims.end(), first);
  return dims;
}

}  // namespace shapejit::plan
