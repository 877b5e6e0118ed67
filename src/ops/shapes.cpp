#include "ops/shapes.hpp"

#include <algorithm>
#include <array>
#include <compare>
#include <cstdlib>
#include <utility>

namespace shapejit::ops {
namespace {

// Greater if dimension `a` belongs outside dimension `b`; equal if no operand can tell.
std::strong_ordering compare_dimensions(const Dims& shape, std::span<const Dims> operand_strides,
                                        std::size_t a, std::size_t b) {
  for (const Dims& strides : operand_strides) {
    if (strides[a] == 0 || strides[b] == 0) continue;
    if (const auto order = std::abs(strides[a]) <=> std::abs(strides[b]); std::is_neq(order)) return order;
    if (shape[a] > shape[b]) return std::strong_ordering::greater;
  }
  return std::strong_ordering::equal;
}

}  // namespace

bool broadcast_into(Dims& shape, const Dims& other) {
  while (shape.size() < other.size()) {
    shape.push_back(1);
    std::rotate(shape.begin(), shape.end() - 1, shape.end());
  }
  const std::size_t shift = shape.size() - other.size();
  for (std::size_t dim = 0; dim < other.size(); ++dim) {
    std::int64_t& extent = shape[dim + shift];
    if (extent == 1) extent = other[dim];
    if (other[dim] != 1 && other[dim] != extent) return false;
  }
  return true;
}

bool broadcasts_to(const Dims& shape, const Dims& target) {
  Dims widened = target;
  return broadcast_into(widened, shape) && widened == target;
}

Dims row_major_strides(const Dims& shape) { return dense_strides_like(shape, {}); }

Dims dense_strides_like(const Dims& shape, std::span<const Dims> operand_strides) {
  std::array<std::uint8_t, kMaxRank> inner_first{};
  for (std::size_t i = 0; i < shape.size(); ++i)
    inner_first[i] = static_cast<std::uint8_t>(shape.size() - 1 - i);
  // An insertion sort that steps over ties, since broadcasting makes the order partial.
  for (std::size_t i = 1; i < shape.size() && !operand_strides.empty(); ++i) {
    std::size_t moving = i;
    for (std::size_t j = i; j-- > 0;) {
      const auto order = compare_dimensions(shape, operand_strides, inner_first[j], inner_first[moving]);
      if (std::is_lt(order)) break;
      if (std::is_gt(order)) std::swap(inner_first[j], inner_first[std::exchange(moving, j)]);
    }
  }
  Dims strides = shape;
  std::uint64_t stride = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    strides[inner_first[i]] = static_cast<std::int64_t>(stride);
    if (const std::int64_t extent = shape[inner_first[i]]; extent != 0) stride *= extent;
  }
  return strides;
}

Layout layout_in_order_of(const Layout& operand, const Dims& shape) {
  const Dims order = IndexMap::identity(operand.shape).strides_along(operand.strides, shape.size());
  return {operand.dtype, shape, dense_strides_like(shape, {&order, 1})};
}

}  // namespace shapejit::ops
