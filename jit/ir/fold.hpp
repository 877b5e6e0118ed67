#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "ir/program.hpp"

namespace shapejit::ir {

// A fold is kAdd, kMin, kMax or kMinimum over many numbers, in any order, or this sum of the squares of
// floats. A square need not be rounded before it is added.
inline constexpr Op kSumOfSquares = Op::kFma;

// The operation that combines the partial results of a fold.
constexpr Op fold_of_totals(Op fold) { return fold == kSumOfSquares ? Op::kAdd : fold; }

constexpr bool depends_on_order(Op fold, Type type) {
  return fold_of_totals(fold) == Op::kAdd && is_float(type);
}

// The bits of the value that a fold starts from.
constexpr std::uint64_t fold_identity(Op fold, Type type) {
  if (fold_of_totals(fold) == Op::kAdd) return 0;
  const std::uint64_t sign = std::uint64_t{1} << (bits_of(type) - 1);
  if (!is_float(type)) return fold == Op::kMax ? sign : sign - 1;
  const std::uint64_t infinity = is_wide(type)
                                     ? std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity())
                                     : std::bit_cast<std::uint32_t>(std::numeric_limits<float>::infinity());
  return fold == Op::kMax ? sign | infinity : infinity;
}

}  // namespace shapejit::ir
