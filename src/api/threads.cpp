#include <shapejit/error.hpp>
#include <shapejit/threads.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "ir/formatting.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit {
namespace {

constinit thread_local ThreadScope* innermost_scope = nullptr;

int checked_thread_count(std::int64_t count) {
  if (count < 1) throw Error(fmt::format("ThreadScope: count is {}; it must be at least 1", count));
  return static_cast<int>(std::min<std::int64_t>(count, std::numeric_limits<int>::max()));
}

void run_on_scopes_pool(void* pool, int tasks, void (*task)(void* job, int index), void* job) {
  (*static_cast<const ThreadScope::ParallelFor*>(pool))(tasks, [task, job](int index) { task(job, index); });
}

}  // namespace

ThreadScope::ThreadScope(Integer count) : count_(checked_thread_count(count)) { join_scopes(); }

ThreadScope::ThreadScope(Integer count, ParallelFor parallel_for)
    : count_(checked_thread_count(count)), parallel_for_(std::move(parallel_for)) {
  if (!parallel_for_) throw Error("ThreadScope: parallel_for is empty");
  join_scopes();
}

// Scopes on the heap may end out of order. The inner ones are then applied again, so that none keeps a
// pointer to this one's pool.
ThreadScope::~ThreadScope() {
  runtime::set_callers_threads(previous_);
  if (innermost_scope == this) innermost_scope = outer_;
  if (outer_ != nullptr) outer_->inner_ = inner_;
  if (inner_ != nullptr) inner_->outer_ = outer_;
  for (ThreadScope* scope = inner_; scope != nullptr; scope = scope->inner_) scope->take_effect();
}

void ThreadScope::join_scopes() {
  take_effect();  // first, since it may throw
  outer_ = std::exchange(innermost_scope, this);
  if (outer_ != nullptr) outer_->inner_ = this;
}

void ThreadScope::take_effect() {
  sj_threads threads = runtime::callers_threads();
  previous_ = threads;
  if (parallel_for_) {
    threads = {count_, run_on_scopes_pool, &parallel_for_};
  } else if (threads.count == 0 || threads.count > count_) {
    threads.count = count_;
  }
  runtime::set_callers_threads(threads);
}

}  // namespace shapejit
