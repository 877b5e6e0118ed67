#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "calls/reference/array.hpp"

// Convolutions and poolings, by visiting each tap of each window. Images have a batch and channels.
namespace shapejit::test {

// How a window moves along one dimension.
struct Slide {
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;  // padding
  std::int64_t after = 0;
  bool rounds_up = false;  // ceil_mode

  std::int64_t span() const { return dilation * (taps - 1) + 1; }
  std::int64_t results(std::int64_t extent) const;
};

using Slides = std::vector<Slide>;

Array convolved(const Array& images, const Array& filters, const Slides& slides, std::int64_t groups);
Array window_maxima(const Array& images, const Slides& slides);
Array window_means(const Array& images, const Slides& slides, bool counts_padding,
                   std::optional<std::int64_t> divisor = std::nullopt);

}  // namespace shapejit::test
