#pragma once

#include <algorithm>
#include <cstdint>

namespace shapejit::runtime {

// Decides from one thread's recent jobs whether the next is worth sharing. Waking a sleeping pool can cost
// the caller 100 µs, so a job runs alone until the unbroken run of work that it belongs to is long enough to
// repay that. From then on the run keeps the pool awake. Times are in nanoseconds.
class WakePolicy {
 public:
  // A run of work this long repays a wake-up even if its estimate is twice too high.
  static constexpr double kWorthWaking = 400'000;
  // Idle TBB workers spin for at least this long before they sleep.
  static constexpr std::int64_t kStaysAwake = 100'000;

  // Records a job that starts now, and says whether it should use the pool.
  bool start(std::int64_t now, double estimate) {
    estimate = std::min(estimate, kWorthWaking);
    run_length_ = estimate + (now <= run_breaks_at_ ? run_length_ : 0);
    // The end of a serial job goes unseen, so allow for an estimate that is far too low.
    run_breaks_at_ = now + static_cast<std::int64_t>(kEstimateSlack * estimate) + kStaysAwake;
    return run_length_ >= kWorthWaking;
  }

  // Records the end of a job that used the pool.
  void finish(std::int64_t now) { run_breaks_at_ = now + kStaysAwake; }

 private:
  static constexpr double kEstimateSlack = 4;

  double run_length_ = 0;
  std::int64_t run_breaks_at_ = 0;
};

}  // namespace shapejit::runtime
