#include <shapejit/error.hpp>
#include <shapejit/threads.hpp>

#include <algorithm>
#include <string>
#include <utility>

#include "runtime/parallel.hpp"

namespace shapejit {
namespace {

int checked_thread_count(int count) {
  if (count < 1) throw Error("ThreadScope: count is " + std::to_string(count) + "; it must be at least 1");
  return count;
}

void run_on_scopes_pool(void* pool, int tasks, void (*task)(void* job, int index), void* job) {
  (*static_cast<const ThreadScope::ParallelFor*>(pool))(tasks, [task, job](int index) { task(job, index); });
}

}  // namespace

ThreadScope::ThreadScope(int count) : previous_(runtime::callers_threads()) {
  sj_threads capped = previous_;
  capped.count = std::min(checked_thread_count(count), previous_.count != 0 ? previous_.count : count);
  runtime::callers_threads() = capped;
}

ThreadScope::ThreadScope(int count, ParallelFor parallel_for)
    : parallel_for_(std::move(parallel_for)), previous_(runtime::callers_threads()) {
  if (!parallel_for_) throw Error("ThreadScope: parallel_for is empty");
  runtime::callers_threads() = {checked_thread_count(count), run_on_scopes_pool, &parallel_for_};
}

ThreadScope::~ThreadScope() { runtime::callers_threads() = previous_; }

}  // namespace shapejit
