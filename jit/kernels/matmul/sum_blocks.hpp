#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

// Each addition to a sum of floats rounds at the size of that sum, so a long chain of them drifts, and at
// last stalls. So a long sum is cut into blocks that each start from zero, and into blocks of those blocks.
namespace shapejit::kernels {

// Additions into one sum. Ending a block costs about as much as two of them.
inline constexpr int kLongestChain = 256;

// The lengths that a sum is cut into, the longest first. It takes as many of each in turn as fit.
struct SumBlocks {
  std::array<int, 3> lengths{};  // the same one may stand several times

  // Those that are shorter than `extent`. There are none if `shortest` is 0.
  static SumBlocks within(std::int64_t extent, int shortest) {
    constexpr std::int64_t kLongestBlock = 1 << 30;  // a nest's steps are ints
    if (extent <= shortest) return {};
    const auto next_after = [&](int length) {
      const std::int64_t longer = std::min(kLongestBlock, std::int64_t{length} * kLongestChain);
      return longer < extent ? static_cast<int>(longer) : length;
    };
    const int middle = next_after(shortest);
    return {{next_after(middle), middle, shortest}};
  }

  int shortest() const { return lengths.back(); }
  bool any() const { return shortest() != 0; }
  bool operator==(const SumBlocks&) const = default;
};

}  // namespace shapejit::kernels
