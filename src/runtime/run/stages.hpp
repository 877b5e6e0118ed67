#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/launch.hpp"
#include "runtime/cache/routine_cache.hpp"
#include "runtime/report/trace.hpp"
#include "runtime/threads/crew.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

// The jobs of a call that a crew would share, and about how long they take on one thread.
struct SharedWork {
  int jobs = 0;
  double nanoseconds = 0;
  double longest_nanoseconds = 0;
  std::vector<Reading> readings;

  // Leaves out one that is too short.
  void add(double job_nanoseconds);
};

// Consecutive stages, with the routines of all their kernels in order.
struct Stages {
  std::span<const plan::StagePlan> plans;
  const std::shared_ptr<const Routine>* routines = nullptr;
  Tally* const* tallies = nullptr;  // one for each, if they are timed

  // Removes the first `count` of them, and gives those.
  Stages take(std::size_t count);
  // About how long they take on one thread.
  double nanoseconds() const;
  void add_jobs_to(SharedWork& work) const;
  void add_readings_to(SharedWork& work) const;
  // What they take from a workspace, to use up to so many threads.
  std::size_t workspace_bytes(int threads) const;
  // `crew` is the one that this thread leads, if any. `peers` counts the threads that run them side by side,
  // on blocks of their own.
  void run(void* const* buffers, Workspace& workspace, Crew* crew, int peers = 1) const;
};

}  // namespace shapejit::runtime
