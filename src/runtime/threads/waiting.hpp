#pragma once

#include <chrono>
#include <cstdint>
#include <thread>

#include "runtime/clock.hpp"

namespace shapejit::runtime {

// About ten times what falling asleep and being woken costs.
inline constexpr std::int64_t kLongestWaitNanoseconds = 1'000'000;

// Waits for another thread of the same call. It spins at first, but that thread may have lost its core, and
// need this one.
template <class Condition>
void wait_until(const Condition& holds) {
  constexpr int kSpinsWithoutClock = 16;  // most waits end sooner, and reading the clock would lengthen them
  constexpr std::int64_t kSpinNanoseconds = 20'000;
  for (int spin = 0; spin < kSpinsWithoutClock; ++spin) {
    if (holds()) return;
    __builtin_ia32_pause();
  }
  for (const std::int64_t start = now_nanoseconds(); !holds();) {
    if (const std::int64_t waited = now_nanoseconds() - start; waited < kSpinNanoseconds) {
      __builtin_ia32_pause();
    } else if (waited < kLongestWaitNanoseconds) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::nanoseconds(kSpinNanoseconds));
    }
  }
}

}  // namespace shapejit::runtime
