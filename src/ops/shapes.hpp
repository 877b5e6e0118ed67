#pragma once

#include <shapejit/dims.hpp>

#include <cstdint>
#include <functional>
#include <numeric>
#include <span>

#include "ops/index_map.hpp"
#include "ops/layout.hpp"

namespace shapejit::ops {

std::int64_t element_count(const auto& extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies());
}

// Widens `shape` to its broadcast with `other`; false if there is none.
bool broadcast_into(Dims& shape, const Dims& other);
bool broadcasts_to(const Dims& shape, const Dims& target);

// Wraps around if the shape's size overflows.
Dims row_major_strides(const Dims& shape);
// Dense strides with the dimensions in the operands' memory order; the first operand that tells two
// dimensions apart decides, as in ATen. Each operand has one stride for each dimension of `shape`.
Dims dense_strides_like(const Dims& shape, std::span<const Dims> operand_strides);
// A dense layout of another shape of the same rank, with the dtype and the memory order of `operand`.
Layout layout_in_order_of(const Layout& operand, const Dims& shape);

}  // namespace shapejit::ops
