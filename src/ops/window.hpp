#pragma once

#include "ops/matmul.hpp"

// Convolutions and poolings, as sums over a window that slides along their input's last dimensions.
namespace shapejit::ops {

// Each fills in the result's layout, and throws Error. `dims` is the number that the window slides along.
Contraction infer_convolution(const Call& call, std::size_t dims, Layout& result);
Contraction infer_pooling(const Call& call, std::size_t dims, ir::Op fold, Layout& result);

// The maximum of a window as a result of this dtype. That of one with only padding is the dtype's least
// value.
TypedValue lower_maximum(ir::Builder& b, const TypedValue& maximum, DType dtype);

// Argument `i` along one of those dimensions.
std::int64_t size_along(const Call& call, std::size_t i, std::size_t dim);

// Dense strides that put dimension `channels` innermost.
Dims channels_last_strides(const Dims& shape, std::size_t channels);

}  // namespace shapejit::ops
