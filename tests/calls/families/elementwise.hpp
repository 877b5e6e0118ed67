#pragma once

#include <cstdint>

#include "calls/draft.hpp"

namespace shapejit::test {

// The reference's pointwise operators, on the draft's tensors, which have one dtype and broadcast together.
void add_pointwise_steps(Draft& draft, std::int64_t count);

// A few operators over inputs that broadcast to `shape`, with literals and run-time scalars.
Case random_elementwise(Random& random, DType dtype, const Shape& shape);
void write_elementwise(Draft& draft);

}  // namespace shapejit::test
