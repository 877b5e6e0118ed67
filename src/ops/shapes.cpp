#include "ops/shapes.hpp"

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdlib>
#include <utility>

#include "ir/hash.hpp"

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

AxisMap AxisMap::shifted(const Dims& shape, std::size_t shift) {
  AxisMap map;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] != 1) map.set(dim, dim + shift);
  }
  return map;
}

void AxisMap::drop_unit_dimensions(const Dims& shape) {
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) axes_[dim] = kNone;
  }
}

AxisMap AxisMap::then(const AxisMap& next, std::size_t rank) const {
  AxisMap composed = *this;
  for (std::size_t dim = 0; dim < rank; ++dim) {
    if (axes_[dim] != kNone && axes_[dim] < kFirstSum) composed.axes_[dim] = next.axes_[axes_[dim]];
  }
  return composed;
}

Dims AxisMap::strides_along(const Dims& strides, std::size_t count, int first) const {
  Dims along = Dims::filled(count, 0);
  for (std::size_t dim = 0; dim < strides.size(); ++dim) {
    const int axis = axes_[dim] - first;
    if (axis >= 0 && std::cmp_less(axis, count)) along[axis] = strides[dim];
  }
  return along;
}

std::uint64_t AxisMap::hash() const {
  std::uint64_t hash = 0;
  for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, kMaxRank / 8>>(axes_))
    hash = mix(hash, word);
  return hash;
}

std::optional<AxisMap> match_shapes(const Dims& shape, const Dims& extents) {
  AxisMap axes;
  std::size_t axis = 0;
  const auto skip_units = [&] {
    while (axis < extents.size() && extents[axis] == 1) ++axis;
  };
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) continue;
    skip_units();
    if (axis == extents.size() || extents[axis] != shape[dim]) return std::nullopt;
    axes.set(dim, axis++);
  }
  skip_units();
  return axis == extents.size() ? std::optional(axes) : std::nullopt;
}

std::int64_t element_count(const Dims& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

bool is_addressable(const Dims& shape) {
  std::int64_t bytes = size_of(DType::kF64);
  return std::ranges::none_of(shape, [&](std::int64_t extent) {
    return __builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes);
  });
}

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
  std::int64_t stride = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    strides[inner_first[i]] = stride;
    stride *= std::max<std::int64_t>(shape[inner_first[i]], 1);
  }
  return strides;
}

std::string describe(std::span<const std::int64_t> list) {
  std::string text = "[";
  for (const std::int64_t value : list)
    text.append(text.size() > 1 ? ", " : "").append(std::to_string(value));
  return text + "]";
}

std::string describe(const Layout& layout) {
  return std::string(name_of(layout.dtype)) + describe(layout.shape);
}

}  // namespace shapejit::ops
