#pragma once

#include <algorithm>
#include <cstdint>

namespace shapejit::runtime {

// Decides from one thread's recent jobs whether the next is worth sharing. Waking a sleeping pool can cost
// the caller 100 µs, so a job runs alone until the run of work that it belongs to is long enough to repay
// that. From then on the run keeps the pool awake. Times are in nanoseconds.
class WakePolicy {
 public:
  // A run of work this long repays a wake-up even if its estimate is twice too high.
  static constexpr std::int64_t kWorthWaking = 400'000;
  // Idle TBB workers spin for at least this long before they sleep.
  static constexpr std::int64_t kStaysAwake = 100'000;

  // Records a job that starts now, and says whether it should use the pool.
  bool start(std::int64_t now, double estimate) {
    // Idle time counts double against the run. So a caller who is busy under two thirds of the time never
    // wakes the pool for short jobs, while one pause, such as a compilation, does not end a long run.
    if (const std::int64_t pause = now - last_seen_; pause > kStaysAwake)
      run_length_ = std::max<std::int64_t>(0, run_length_ - (2 * pause));
    last_seen_ = now;
    return estimate >= static_cast<double>(kWorthWaking - run_length_);
  }

  // Records the end of that job, or of a part of it. The clock counts, since estimates can be far too low.
  void finish(std::int64_t now, bool used_pool) {
    run_length_ = std::clamp(run_length_ + (now - last_seen_), used_pool ? kWorthWaking : 0, kLongestRun);
    last_seen_ = now;
  }

 private:
  static constexpr std::int64_t kLongestRun = 5 * kWorthWaking;

  std::int64_t run_length_ = 0;
  std::int64_t last_seen_ = 0;
};

}  // namespace shapejit::runtime
