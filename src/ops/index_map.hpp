#pragma once

#include <shapejit/dims.hpp>

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "ops/small_vector.hpp"

namespace shapejit::ops {

using AxisSet = std::bitset<kMaxRank>;

// Which element of a tensor belongs to each point of an index space. The index along each of the tensor's
// dimensions is an offset plus multiples of the space's axes:
//
//   x.mT                  x[j, i]
//   x[3::2]               x[3 + 2 * i]
//   reshape(x, [4, 8])    x[8 * i + j]
//   x broadcast to rows   x[j]
//
// Maps compose, and end up as strides, so they cost nothing at run time. No term names a dimension or an axis
// of extent 1.
class IndexMap {
 public:
  static constexpr int kNoAxis = -1;
  // An operator numbers the axes that it sums over from here on, and those of its result from 0.
  static constexpr int kFirstSum = kMaxRank;

  struct Term {
    int dim;
    int axis;  // kNoAxis for the dimension's offset
    std::int64_t multiple;

    bool operator==(const Term&) const = default;
  };

  // Each dimension but those of extent 1, in order, runs along the axis `axis_of(dim)`.
  static IndexMap of(const Dims& shape, auto axis_of) {
    IndexMap map;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      if (shape[dim] != 1) map.terms_.push_back({static_cast<int>(dim), static_cast<int>(axis_of(dim)), 1});
    }
    return map;
  }
  // Dimension d runs along axis d + shift. Broadcasting shifts by the difference in rank.
  static IndexMap shifted(const Dims& shape, std::size_t shift) {
    return of(shape, [shift](std::size_t dim) { return dim + shift; });
  }
  static IndexMap identity(const Dims& shape) { return shifted(shape, 0); }
  // The identity, except that index i along `dim` gives start + step * i.
  static IndexMap stepping(const Dims& shape, std::size_t dim, std::int64_t start, std::int64_t step);

  // Adds a multiple of an axis, or with kNoAxis a constant, to the index along `dim`.
  void add(int dim, int axis, std::int64_t multiple = 1);

  std::span<const Term> terms() const { return terms_; }
  // The first axis along which a dimension runs, or kNoAxis.
  int operator[](std::size_t dim) const;
  // The index along a dimension at one point of the space.
  std::int64_t index_at(std::size_t dim, const Dims& point) const;
  // The lowest index along a dimension in a space of these extents, and one more than the highest.
  std::pair<std::int64_t, std::int64_t> range_along(std::size_t dim, const Dims& extents) const;
  // Whether each dimension of `shape` runs from end to end along an axis of its own, among these extents. The
  // map then only permutes and broadcasts.
  bool is_whole(const Dims& shape, const Dims& extents) const;
  // The same, but dimensions may also run backwards.
  bool is_whole_in_any_direction(const Dims& shape, const Dims& extents) const;

  // The map into the space of `next`, whose dimensions are this map's axes.
  IndexMap then(const IndexMap& next) const;
  // The steps in memory along the first `count` axes, and the place of the first point, given the tensor's
  // strides.
  Dims strides_along(const Dims& strides, std::size_t count) const;
  std::int64_t stride_along(const Dims& strides, int axis) const;
  std::int64_t offset_in(const Dims& strides) const { return stride_along(strides, kNoAxis); }
  // The reverse of strides_along, for a map that only permutes and reverses a tensor of this rank.
  Dims strides_of_tensor(const Dims& axis_strides, std::size_t rank) const;

  bool operator==(const IndexMap&) const = default;

 private:
  SmallVector<Term, 6> terms_;
};

// Lines up the dimensions of two shapes, if they differ only in unit dimensions.
std::optional<IndexMap> match_shapes(const Dims& shape, const Dims& extents);

}  // namespace shapejit::ops
