#pragma once

#include <span>

#include "plan/launch.hpp"

// Plays launches through on any number of threads, without running them. The work is divided by the very
// functions that the runners call. docs/threads.md says what is counted, and what is not.
namespace shapejit::test {

// In nanoseconds.
struct ThreadCosts {
  double job = 1000;   // starting and joining the threads
  double phase = 250;  // seeing that the one before it is done
  double share = 40;   // taking some units, and finding their addresses
};

struct Simulated {
  double nanoseconds = 0;  // until the last thread is done
  double packed_elements = 0;
};

Simulated simulate(std::span<const plan::Launch> launches, int threads, const plan::Machine& machine,
                   const ThreadCosts& costs = {});

// One thread's time, over that of all the threads together.
inline double efficiency_of(const Simulated& alone, const Simulated& shared, int threads) {
  return alone.nanoseconds / (shared.nanoseconds * threads);
}

}  // namespace shapejit::test
