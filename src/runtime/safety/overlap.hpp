#pragma once

#include <cstdint>

#include "ops/layout.hpp"

namespace shapejit::runtime {

// Whether two strided tensors share a byte is a bounded knapsack problem. Slices, transposes and
// interleavings of one array take a few steps; contrived strides can exhaust any number, and then the answer
// is kUnknown.
enum class Overlap : std::uint8_t { kNo, kYes, kUnknown };

// Whether two different indices address the same element.
Overlap overlaps_itself(const ops::Layout& layout, std::int64_t max_steps);

// Whether any byte belongs to an element of each. b's first element lies `distance` bytes after a's.
Overlap overlap(const ops::Layout& a, const ops::Layout& b, std::int64_t distance, std::int64_t max_steps);

}  // namespace shapejit::runtime
