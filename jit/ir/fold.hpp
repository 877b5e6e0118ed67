#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "ir/program.hpp"

namespace shapejit::ir {

// A fold is kAdd, kMul, kMin, kMax or kMinimum over many numbers, in any order, or this sum of the squares of
// floats. A square need not be rounded before it is added.
inline constexpr Op kSumOfSquares = Op::kFma;

// The operation that combines the partial results of a fold.
constexpr Op fold_of_totals(Op fold) { return fold == kSumOfSquares ? Op::kAdd : fold; }

constexpr bool depends_on_order(Op fold, Type type) {
  return (fold_of_totals(fold) == Op::kAdd || fold == Op::kMul) && is_float(type);
}

constexpr std::uint64_t float_bits(Type type, float value) {
  return is_wide(type) ? std::bit_cast<std::uint64_t>(double{value}) : std::bit_cast<std::uint32_t>(value);
}

// The bits of the value that a fold starts from.
constexpr std::uint64_t fold_identity(Op fold, Type type) {
  if (fold_of_totals(fold) == Op::kAdd) return 0;
  if (fold == Op::kMul) return is_float(type) ? float_bits(type, 1) : 1;
  const std::uint64_t sign = sign_bit_of(type);
  if (!is_float(type)) return fold == Op::kMax ? sign : sign - 1;
  const std::uint64_t infinity = float_bits(type, std::numeric_limits<float>::infinity());
  return fold == Op::kMax ? sign | infinity : infinity;
}

}  // namespace shapejit::ir
