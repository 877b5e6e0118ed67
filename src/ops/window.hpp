#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ops/layout.hpp"

namespace shapejit::ops {

// Where the elements of a tensor lie in a buffer, counted in elements.
struct Placement {
  Dims strides;
  std::int64_t offset = 0;
};

// A view that no AxisMap describes: evenly spaced indices of one dimension, and then another shape.
struct Window {
  Dims sliced;  // the shape between the two steps
  Dims shape;
  std::size_t dim = 0;
  std::int64_t start = 0;
  std::int64_t step = 1;

  // The view's placement, from its operand's. There is none if the new shape needs a copy.
  std::optional<Placement> apply(Placement operand) const;
  // Whether it joins dimensions, which only some strides allow.
  bool merges() const;
};

// The strides under which the same elements, in row-major order, have the shape `to`, if there are any.
std::optional<Dims> reshaped_strides(const Dims& from, const Dims& strides, const Dims& to);

}  // namespace shapejit::ops
