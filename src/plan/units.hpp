#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

// For cutting work into the units that threads take.
namespace shapejit::plan {

// Work from this long on, by its estimate, is cut into twelve pieces for each of 32 threads where it can be,
// so that an odd piece matters little. Cutting a sum costs a store and a load of its results, which shorter
// work would not repay.
inline constexpr double kLongWorkNanoseconds = 700'000;
inline constexpr int kPiecesOfLongWork = 384;

struct Range {
  std::int64_t first = 0;
  std::int64_t length = 0;

  std::int64_t end() const { return first + length; }
};

// Some units of a grid, which has `row_length` to a row. Takes off those in the first row, and gives that
// row and their columns.
inline std::pair<std::int64_t, Range> take_run(Range& units, std::int64_t row_length) {
  const std::int64_t row = units.first < row_length ? 0 : units.first / row_length;
  const std::int64_t first = units.first - row * row_length;
  const std::int64_t length = std::min(row_length - first, units.length);
  units = {units.first + length, units.length - length};
  return {row, {first, length}};
}

// The indices of some units that have `scale` each, but for a last one that ends at `extent`.
inline Range scaled_within(Range units, std::int64_t scale, std::int64_t extent) {
  return {units.first * scale, std::min(extent, units.end() * scale) - units.first * scale};
}

}  // namespace shapejit::plan
