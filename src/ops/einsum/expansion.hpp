#pragma once

#include <span>

#include "ops/composite.hpp"
#include "ops/einsum/network.hpp"

namespace shapejit::ops::einsum {

// Computes the network in `dtype` from views, sums and products of two tensors. Without a path it takes the
// cheapest order. Throws Error if an intermediate result is beyond the limits of a tensor.
Ref expand(const Network& network, std::span<const Ref> operands, const IntList* path, DType dtype,
           const Call& call, const Composer& composer);

}  // namespace shapejit::ops::einsum
