#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace shapejit::ir {

// Bounds on an integer, both included. A mask is 0 or 1.
struct Range {
  std::int64_t low;
  std::int64_t high;

  static constexpr Range of_bits(int bits, bool is_signed) {
    const auto high = static_cast<std::int64_t>(~std::uint64_t{0} >> (64 - bits + (is_signed ? 1 : 0)));
    return {is_signed ? -high - 1 : 0, high};
  }
  constexpr bool holds(Range other) const { return low <= other.low && other.high <= high; }
};

// One for each value. That of a float means nothing.
std::vector<Range> value_ranges(const Program& program);

// The smallest integer dtype that holds the range, if one of less than 32 bits does.
std::optional<DType> narrow_dtype_for(Range range);

}  // namespace shapejit::ir
