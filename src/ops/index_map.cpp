#include "ops/index_map.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <utility>

namespace shapejit::ops {

IndexMap IndexMap::stepping(const Dims& shape, std::size_t dim, std::int64_t start, std::int64_t step) {
  IndexMap map;
  for (int each = 0; each < std::ssize(shape); ++each) {
    if (shape[each] == 1) continue;
    const bool steps = std::cmp_equal(each, dim);
    map.add(each, each, steps ? step : 1);
    if (steps) map.add(each, kNoAxis, start);
  }
  return map;
}

void IndexMap::add(int dim, int axis, std::int64_t multiple) {
  for (Term& term : terms_) {
    if (term.dim != dim || term.axis != axis) continue;
    term.multiple += multiple;
    return;
  }
  if (multiple != 0) terms_.push_back({dim, axis, multiple});
}

int IndexMap::operator[](std::size_t dim) const {
  for (const Term& term : terms_) {
    if (std::cmp_equal(term.dim, dim) && term.axis != kNoAxis) return term.axis;
  }
  return kNoAxis;
}

std::int64_t IndexMap::index_at(std::size_t dim, const Dims& point) const {
  std::int64_t index = 0;
  for (const Term& term : terms_) {
    if (std::cmp_equal(term.dim, dim)) index += term.multiple * (term.axis != kNoAxis ? point[term.axis] : 1);
  }
  return index;
}

std::pair<std::int64_t, std::int64_t> IndexMap::range_along(std::size_t dim, const Dims& extents) const {
  std::int64_t first = index_at(dim, Dims::filled(extents.size(), 0));
  std::int64_t end = first + 1;
  for (const Term& term : terms_) {
    if (std::cmp_equal(term.dim, dim) && term.axis != kNoAxis)
      (term.multiple < 0 ? first : end) += term.multiple * (extents[term.axis] - 1);
  }
  return {first, end};
}

bool IndexMap::is_whole_in_any_direction(const Dims& shape, const Dims& extents) const {
  IndexMap forward;
  for (const auto [dim, axis, multiple] : terms_) {
    if (axis != kNoAxis) forward.add(dim, axis, std::abs(multiple));
  }
  return forward.is_whole(shape,
                          extents);  // so no offset could be other than the end at which a dimension starts
}

bool IndexMap::is_whole(const Dims& shape, const Dims& extents) const {
  AxisSet taken;
  for (const auto [dim, axis, multiple] : terms_) {
    if (axis == kNoAxis || multiple != 1 || extents[axis] != shape[dim] || taken[axis]) return false;
    taken.set(axis);
  }
  return std::cmp_equal(terms_.size() + std::ranges::count(shape, 1), shape.size());
}

IndexMap IndexMap::then(const IndexMap& next) const {
  IndexMap composed;
  for (const auto [dim, axis, multiple] : terms_) {
    if (axis == kNoAxis) composed.add(dim, kNoAxis, multiple);
    for (const Term& term : next.terms_) {
      if (term.dim == axis) composed.add(dim, term.axis, multiple * term.multiple);
    }
  }
  return composed;
}

Dims IndexMap::strides_along(const Dims& strides, std::size_t count) const {
  Dims along = Dims::filled(count, 0);
  for (const auto [dim, axis, multiple] : terms_) {
    if (axis != kNoAxis && std::cmp_less(axis, count)) along[axis] += multiple * strides[dim];
  }
  return along;
}

std::int64_t IndexMap::stride_along(const Dims& strides, int axis) const {
  std::int64_t stride = 0;
  for (const Term& term : terms_) {
    if (term.axis == axis) stride += term.multiple * strides[term.dim];
  }
  return stride;
}

Dims IndexMap::strides_of_tensor(const Dims& axis_strides, std::size_t rank) const {
  Dims strides = Dims::filled(rank, 0);
  for (const auto [dim, axis, multiple] : terms_) {
    if (axis != kNoAxis) strides[dim] = multiple * axis_strides[axis];
  }
  return strides;
}

std::optional<IndexMap> match_shapes(const Dims& shape, const Dims& extents) {
  constexpr auto kWithoutUnits = std::views::filter([](std::int64_t extent) { return extent != 1; });
  if (!std::ranges::equal(shape | kWithoutUnits, extents | kWithoutUnits)) return std::nullopt;
  std::size_t next_axis = 0;
  return IndexMap::of(shape, [&](std::size_t /*dim*/) {
    while (extents[next_axis] == 1) ++next_axis;
    return next_axis++;
  });
}

}  // namespace shapejit::ops
