#pragma once

#include <memory>
#include <span>

#include "plan/launch.hpp"
#include "runtime/cache/routine_cache.hpp"

namespace shapejit::runtime {

// Consecutive stages, with the routines of all their kernels in order.
struct Stages {
  std::span<const plan::StagePlan> plans;
  const std::shared_ptr<const Routine>* routines = nullptr;

  // Removes the first `count` of them, and gives those.
  Stages take(std::size_t count);
  // About how long they take on one thread.
  double nanoseconds() const;
  void run(void* const* buffers) const;
};

}  // namespace shapejit::runtime
