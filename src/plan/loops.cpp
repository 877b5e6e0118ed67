#include "plan/loops.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

namespace shapejit::plan {
namespace {

std::int64_t stride_along(const kernels::Operand& operand, const Leg& leg) {
  return leg.backwards ? -operand.strides[leg.dim] : operand.strides[leg.dim];
}

bool can_merge(const Loops& loops, const Leg& outer, const Leg& inner) {
  return std::ranges::all_of(loops.operands, [&](const kernels::Operand& operand) {
    return stride_along(operand, outer) == stride_along(operand, inner) * loops.extents[inner.dim];
  });
}

}  // namespace

std::int64_t Loops::points() const {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
}

void Loops::add(const parts::Access& access, const Dims& strides) {
  kernels::Operand& operand = operands.emplace_back(kernels::Operand{access.buffer, access.dtype});
  operand.offset = access.offset * size_of(access.dtype);
  operand.strides.resize(strides.size());
  // The stride of a unit dimension may be anything, even too large to count in bytes.
  for (std::size_t dim = 0; dim < strides.size(); ++dim)
    operand.strides[dim] = extents[dim] == 1 ? 0 : strides[dim] * size_of(access.dtype);
}

Loops Loops::select(std::span<const int> dims) const {
  const auto pick = [&](const std::vector<std::int64_t>& values, std::int64_t for_unit) {
    std::vector<std::int64_t> picked(dims.size());
    std::ranges::transform(dims, picked.begin(), [&](int dim) { return dim < 0 ? for_unit : values[dim]; });
    return picked;
  };
  Loops result{pick(extents, 1)};
  result.operands.reserve(operands.size());
  for (const kernels::Operand& each : operands)
    result.operands.push_back({each.slot, each.dtype, pick(each.strides, 0), each.offset});
  return result;
}

Route find_route(const Loops& loops, int leader) {
  const std::vector<std::int64_t>& strides = loops.operands[leader].strides;
  Route route;
  route.reserve(loops.rank());
  for (int dim = 0; dim < loops.rank(); ++dim) {
    if (loops.extents[dim] != 1) route.push_back({.dim = dim, .backwards = strides[dim] < 0});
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
  for (const Leg& leg : route)
    (leg.merges ? result.extents.back() : result.extents.emplace_back(1)) *= loops.extents[leg.dim];
  result.operands.reserve(loops.operands.size());
  for (const kernels::Operand& each : loops.operands) {
    kernels::Operand& operand =
        result.operands.emplace_back(kernels::Operand{each.slot, each.dtype, {}, each.offset});
    operand.strides.reserve(result.extents.size());
    for (const Leg& leg : route) {
      if (leg.backwards) operand.offset += (loops.extents[leg.dim] - 1) * each.strides[leg.dim];
      if (leg.merges) operand.strides.pop_back();
      operand.strides.push_back(stride_along(each, leg));
    }
  }
  return result;
}

std::string list_text(std::span<const std::int64_t> values) {
  std::string text = "[";
  for (const std::int64_t value : values) text += (text.size() > 1 ? ", " : "") + std::to_string(value);
  return text + "]";
}

}  // namespace shapejit::plan
