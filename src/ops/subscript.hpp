#pragma once

#include <span>

#include "ops/operator.hpp"

namespace shapejit::ops {

// What stands in square brackets once all but the tensors have been applied, as one character for each item.
// Slices and Nones leave a whole dimension, and an integer leaves only its place.
namespace pattern {
inline constexpr char kTensor = 't';
inline constexpr char kWhole = ':';
inline constexpr char kInteger = '0';
inline constexpr char kEllipsis = '.';
}  // namespace pattern

// `subscript(self, indices, pattern)` and `subscript_put(self, indices, pattern, values)` become `index` and
// `index_put` once the rank and the dialect are known. ATen has no such operators, so the table does not list
// them, but bind() finds them: the text of a function must be able to name them.
std::span<const Operator> subscript_operators();

}  // namespace shapejit::ops
