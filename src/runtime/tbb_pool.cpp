#include "runtime/tbb_pool.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/partitioner.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <utility>

#include "runtime/locks.hpp"

namespace shapejit::runtime {
namespace {

constinit std::atomic<bool> tbb_is_open{false};
constinit bool tbb_was_used = false;  // guarded by locks().tbb
constinit thread_local bool is_attached = false;

// No thread may attach to TBB after its static destructors. One that is attached keeps the scheduler alive,
// so exit need not wait for a job.
void close_tbb() {
  const std::lock_guard lock(locks().tbb);
  tbb_is_open = false;
}

// TBB has no fork handler: a child inherits the pool's state without its threads.
void close_tbb_in_child() {
  if (tbb_was_used) tbb_is_open = false;
}

// Exit handlers run in reverse order, and a shared TBB has registered its destructors by now.
[[maybe_unused]] const bool kTbbOpened = tbb_is_open =
    std::atexit(close_tbb) == 0 && pthread_atfork(nullptr, nullptr, close_tbb_in_child) == 0;

bool attach_to_tbb() {
  if (!tbb_is_open.load(std::memory_order_relaxed)) return false;
  if (is_attached) return true;
  const std::lock_guard lock(locks().tbb);
  if (!tbb_is_open) return false;
  // Once more, since a static TBB registers its destructors after our initializers.
  if (!std::exchange(tbb_was_used, true)) std::atexit(close_tbb);
  tbb::this_task_arena::isolate([] {});
  return is_attached = true;
}

}  // namespace

int tbb_concurrency() {
  return tbb_is_open.load(std::memory_order_relaxed) ? tbb::this_task_arena::max_concurrency() : 1;
}

void run_on_tbb(int tasks, const std::function<void(int)>& work) {
  if (!attach_to_tbb()) return;
  // Isolated, or a cancelled outer group would skip our tasks. Without fp_settings, workers would keep the
  // rounding and flush-to-zero modes of the arena's first use.
  tbb::task_group_context group(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
  // Otherwise a waiting caller could run a foreign task, which may want a lock that the caller holds.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(
        tbb::blocked_range<int>(0, tasks),
        [&work](const tbb::blocked_range<int>& task) { work(task.begin()); }, tbb::static_partitioner(),
        group);
  });
}

}  // namespace shapejit::runtime
