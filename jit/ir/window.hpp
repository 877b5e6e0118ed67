#pragma once

#include <algorithm>
#include <cstdint>

namespace shapejit::ir {

// How a convolution or a pooling slides along one dimension of its input. For an index of the result and a
// tap, it reads the position step * index + dilation * tap. Positions outside [first, end) are padding, which
// is never read and is left out of the result.
struct Window {
  static constexpr int kNoAxis = -1;  // the result has one index

  // Empty ones start at 0.
  struct Span {
    std::int64_t first = 0;
    std::int64_t end = 0;

    std::int64_t length() const { return end - first; }
    bool operator==(const Span&) const = default;
  };

  // Among the axes of whatever holds the window.
  int axis = kNoAxis;
  int tap = 0;
  std::int64_t step = 1;
  std::int64_t dilation = 1;
  std::int64_t first = 0;
  std::int64_t end = 0;

  std::int64_t position(std::int64_t index, std::int64_t at_tap) const {
    return step * index + dilation * at_tap;
  }
  bool holds(std::int64_t index, std::int64_t at_tap) const {
    return position(index, at_tap) >= first && position(index, at_tap) < end;
  }
  // Whether so many indices and taps meet any padding.
  bool clips(std::int64_t indices, std::int64_t taps) const {
    return !holds(0, 0) || !holds(indices - 1, taps - 1);
  }

  // Those that are no padding.
  Span taps_at(std::int64_t index, std::int64_t taps) const { return inside(step * index, dilation, taps); }
  Span indices_at(std::int64_t at_tap, std::int64_t indices) const {
    return inside(dilation * at_tap, step, indices);
  }

  // The same window for `indices` from `start` on. Parts that meet the same padding get equal ones.
  Window part(std::int64_t start, std::int64_t indices, std::int64_t taps) const {
    const std::int64_t reach = position(indices - 1, taps - 1) + 1;
    Window moved = *this;
    moved.first = std::clamp<std::int64_t>(first - step * start, 0, reach);
    moved.end = std::clamp<std::int64_t>(end - step * start, 0, reach);
    return moved;
  }
  // Whether two such parts leave out the same terms.
  bool is_alike_at(std::int64_t start, std::int64_t other, std::int64_t indices, std::int64_t taps) const {
    const Window a = part(start, indices, taps);
    const Window b = part(other, indices, taps);
    for (std::int64_t each = 0; each < taps && a != b; ++each) {
      if (a.indices_at(each, indices) != b.indices_at(each, indices)) return false;
    }
    return true;
  }

  bool operator==(const Window&) const = default;

 private:
  // Of `count` positions that lie `spacing` apart, from `start` on.
  Span inside(std::int64_t start, std::int64_t spacing, std::int64_t count) const {
    const auto before = [&](std::int64_t bound) {
      return bound <= start ? 0 : std::min(count, (bound - start + spacing - 1) / spacing);
    };
    const Span span{before(first), before(end)};
    return span.length() > 0 ? span : Span{};
  }
};

}  // namespace shapejit::ir
