#pragma once

#include <shapejit/export.h>
#include <shapejit/shapejit.h>
#include <shapejit/literals.hpp>

#include <functional>

namespace shapejit {

/// Chooses the threads of the calls that this thread makes while the scope lives. Scopes nest, and may
/// end in any order. No result depends on it, and the option num_threads still holds.
class SHAPEJIT_API ThreadScope {
 public:
  using Task = std::function<void(int index)>;
  /// Runs task(0) to task(tasks - 1), on any threads and in any order, and returns when they have ended.
  /// A task never throws, and never waits for one that has not started, so one thread may run them all.
  using ParallelFor = std::function<void(int tasks, const Task& task)>;

  /// At most `count` threads, of the pool that is in use already.
  explicit ThreadScope(Integer count);
  /// At most `count` threads of the host's own pool, in place of TBB's.
  ThreadScope(Integer count, ParallelFor parallel_for);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  void join_scopes();
  void take_effect();

  int count_;
  ParallelFor parallel_for_;  // empty for the pool that is in use already
  sj_threads previous_{};
  ThreadScope* outer_ = nullptr;
  ThreadScope* inner_ = nullptr;
};

}  // namespace shapejit
