#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "plan/launch.hpp"

namespace shapejit::runtime {

// How many of the available threads a job of this one-thread duration can use.
inline int threads_worth_using(double nanoseconds, int available) {
  constexpr double kLeastNanosecondsEach = plan::kMinParallelNanoseconds / 2;
  return static_cast<int>(std::clamp<double>(nanoseconds / kLeastNanosecondsEach, 1, available));
}

// The same for threads that are waiting for it. Each adds about the same to the hand-over, so the best number
// is a square root. Two are worth using from plan::kMinHandOverNanoseconds on.
inline int crew_worth_using(double nanoseconds, int available) {
  if (nanoseconds < plan::kMinHandOverNanoseconds) return 1;
  const double best = std::min<double>(2 * std::sqrt(nanoseconds / plan::kMinHandOverNanoseconds), available);
  return std::max(static_cast<int>(best), threads_worth_using(nanoseconds, available));
}

// How threads take the units of a job. Each has a slice of them, which it takes a share at a time. When that
// is used up, it goes on to the next thread's slice, and so on in a circle.
class Slices {
 public:
  Slices() = default;
  Slices(std::int64_t units, int threads) : each_(units / threads), extra_(units % threads) {}

  std::int64_t start_of(int worker) const { return worker * each_ + std::min<std::int64_t>(worker, extra_); }
  // Of the next share, if a slice has the units from `begin` to `end` left.
  std::int64_t end_of_share(std::int64_t begin, std::int64_t end) const {
    return std::min(end, begin + std::max((each_ + kFinestSplit - 1) / kFinestSplit, (end - begin + 1) / 2));
  }

 private:
  // A slice goes in halves, down to this fraction of it: few calls of the body, yet an even finish.
  static constexpr std::int64_t kFinestSplit = 16;

  std::int64_t each_ = 0;
  std::int64_t extra_ = 0;  // so many slices have one more
};

}  // namespace shapejit::runtime
