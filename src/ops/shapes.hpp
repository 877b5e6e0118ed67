#pragma once

#include <shapejit/dims.hpp>

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "ops/layout.hpp"

namespace shapejit::ops {

using AxisSet = std::bitset<kMaxRank>;

// For each dimension of a tensor, the axis of some index space along which it advances. Broadcasting and
// views are such maps, and so cost nothing at run time.
class AxisMap {
 public:
  static constexpr int kNone = -1;            // for every unit dimension, so that equal walks have equal maps
  static constexpr int kFirstSum = kMaxRank;  // from here on, the axes that a matmul sums over

  AxisMap() { axes_.fill(kNone); }
  // Dimension d goes to axis d + shift. Broadcasting shifts by the difference in rank.
  static AxisMap shifted(const Dims& shape, std::size_t shift);

  int operator[](std::size_t dim) const { return axes_[dim]; }
  void set(std::size_t dim, std::size_t axis) { axes_[dim] = static_cast<std::int8_t>(axis); }
  void drop_unit_dimensions(const Dims& shape);

  // This map of `rank` dimensions, followed by `next`. Summed axes stay as they are.
  AxisMap then(const AxisMap& next, std::size_t rank) const;
  // The strides of a tensor along `count` axes, starting at `first`.
  Dims strides_along(const Dims& strides, std::size_t count, int first = 0) const;

  std::uint64_t hash() const;
  bool operator==(const AxisMap&) const = default;

 private:
  std::array<std::int8_t, kMaxRank> axes_;
};

// Lines up the dimensions of two shapes, if they differ only in unit dimensions.
std::optional<AxisMap> match_shapes(const Dims& shape, const Dims& extents);

std::int64_t element_count(const Dims& shape);
// Whether a dense tensor of this shape can be addressed in 64 bits, whatever its dtype.
bool is_addressable(const Dims& shape);

// Widens `shape` to its broadcast with `other`; false if there is none.
bool broadcast_into(Dims& shape, const Dims& other);
bool broadcasts_to(const Dims& shape, const Dims& target);

Dims row_major_strides(const Dims& shape);
// Dense strides with the dimensions in the operands' memory order; the first operand that tells two
// dimensions apart decides, as in ATen. Each operand has one stride for each dimension of `shape`.
Dims dense_strides_like(const Dims& shape, std::span<const Dims> operand_strides);

std::string describe(std::span<const std::int64_t> list);  // "[8, 64]"
std::string describe(const Layout& layout);                // "f32[8, 64]"

}  // namespace shapejit::ops
