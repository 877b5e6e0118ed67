#pragma once

#include <memory>
#include <span>

#include "plan/launch.hpp"
#include "runtime/cache/routine_cache.hpp"
#include "runtime/report/trace.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

// Consecutive stages, with the routines of all their kernels in order.
struct Stages {
  std::span<const plan::StagePlan> plans;
  const std::shared_ptr<const Routine>* routines = nullptr;
  Tally* const* tallies = nullptr;  // one for each, if they are timed

  // Removes the first `count` of them, and gives those.
  Stages take(std::size_t count);
  // About how long they take on one thread.
  double nanoseconds() const;
  // What they take from a workspace, to use up to so many threads.
  std::size_t workspace_bytes(int threads) const;
  // `peers` counts the threads that run them side by side, on blocks of their own.
  void run(void* const* buffers, Workspace& workspace, int peers = 1) const;
};

}  // namespace shapejit::runtime
