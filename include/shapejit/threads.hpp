#pragma once

#include <shapejit/export.h>
#include <shapejit/shapejit.h>

#include <functional>

namespace shapejit {

/// Chooses the threads of the calls that this thread makes while the scope lives. Scopes nest.
/// No result depends on it, and the option num_threads still holds.
class SHAPEJIT_API ThreadScope {
 public:
  using Task = std::function<void(int index)>;
  /// Runs task(0) to task(tasks - 1), on any threads and in any order, and returns when they have ended.
  /// A task never throws and never waits for another, so one thread may run them all.
  using ParallelFor = std::function<void(int tasks, const Task& task)>;

  /// At most `count` threads, of the pool that is in use already.
  explicit ThreadScope(int count);
  /// At most `count` threads of the host's own pool, in place of TBB's.
  ThreadScope(int count, ParallelFor parallel_for);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  ParallelFor parallel_for_;
  sj_threads previous_;
};

}  // namespace shapejit
