#include "runtime/threads/tbb_pool.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/partitioner.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <map>
#include <new>
#include <utility>

#include "ir/lasting.hpp"
#include "runtime/clock.hpp"
#include "runtime/locks.hpp"
#include "runtime/threads/thread_room.hpp"

namespace shapejit::runtime {
namespace {

// Enough to start some hundreds of workers. Those that stay away are busy with the host's tasks.
constexpr std::int64_t kRollCallNanoseconds = 10'000'000;
// A shortage may pass, but looking for room costs as much as a small job.
constexpr std::int64_t kShortageNanoseconds = 1'000'000'000;

constinit std::atomic<bool> tbb_is_open{false};
constinit bool tbb_was_used = false;  // guarded by locks().tbb
constinit thread_local bool is_attached = false;

constinit std::atomic<int> started_threads{1};  // the workers that are known to exist, and a caller
constinit std::atomic<std::int64_t> shortage_end{0};

// No thread may attach to TBB after its static destructors. One that is attached keeps the scheduler alive,
// so exit need not wait for a job.
void close_tbb() {
  tbb_is_open = false;
  const std::lock_guard wait_for_attaching_thread(locks().tbb);
}

// TBB has no fork handler: a child inherits the pool's state without its threads.
void close_tbb_in_child() {
  if (tbb_was_used) tbb_is_open = false;
}

// Exit handlers run in reverse order. A shared TBB registers its destructors before our initializers, and a
// static one after them. So the handler is registered again on first use, and as the loading thread ends,
// which in a call of exit is before any handler runs.
struct LoadingThread {
  ~LoadingThread() { std::atexit(close_tbb); }
};

bool open_tbb() {
  [[maybe_unused]] static thread_local const LoadingThread loading_thread;
  return tbb_is_open =
             std::atexit(close_tbb) == 0 && pthread_atfork(nullptr, nullptr, close_tbb_in_child) == 0;
}

[[maybe_unused]] const bool kTbbOpened = open_tbb();

void close_before_static_tbb() {
  static constinit bool is_registered = false;  // guarded by locks().tbb
  if (!std::exchange(is_registered, true)) std::atexit(close_tbb);
}

void attach_to_tbb() {
  tbb_was_used = true;
  tbb::this_task_arena::isolate([] {});
  is_attached = true;
}

// It is 1 once TBB is closed. Even this question reads what TBB's destructors free.
int callers_arena_threads() {
  std::unique_lock lock(locks().tbb, std::defer_lock);
  if (!is_attached) lock.lock();
  return tbb_is_open ? tbb::this_task_arena::max_concurrency() : 1;
}

// A job wakes all the workers of its arena, however few its tasks. So where the caller's arena has more than
// may run, jobs go to one of these.
class NarrowArena {
 public:
  explicit NarrowArena(int threads) : arena_(threads) { arena_.initialize(); }

  // One caller at a time: a second would have to wait for a slot, and does better alone.
  template <class Action>
  void execute_if_free(const Action& action) {
    const std::unique_lock lock(in_use_, std::try_to_lock);
    if (lock.owns_lock()) arena_.execute(action);
  }

 private:
  tbb::task_arena arena_;
  std::mutex in_use_;
};

// Guarded by locks().tbb.
NarrowArena& narrow_arena(int threads) {
  auto& arenas = lasting([] { return std::map<int, NarrowArena>(); });
  return arenas.try_emplace(threads, threads).first->second;
}

struct Team {
  int threads = 1;
  NarrowArena* arena = nullptr;  // null for the caller's own
};

void run_on_team(Team team, int tasks, const std::function<void(int)>& work) {
  // Isolated, or a cancelled outer group would skip our tasks. Without fp_settings, workers would keep the
  // rounding and flush-to-zero modes of the arena's first use.
  tbb::task_group_context group(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
  const auto run_isolated = [&] {
    // Otherwise a waiting caller could run a foreign task, which may want a lock that the caller holds.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(
          tbb::blocked_range<int>(0, tasks),
          [&work](const tbb::blocked_range<int>& task) { work(task.begin()); }, tbb::static_partitioner(),
          group);
    });
  };
  team.arena != nullptr ? team.arena->execute_if_free(run_isolated) : run_isolated();
}

// TBB starts a worker only when work is waiting for it. This has them all start while there is room.
void call_roll(Team team) {
  const std::int64_t deadline = now_nanoseconds() + kRollCallNanoseconds;
  std::atomic<int> present = 0;
  run_on_team(team, team.threads, [&](int) {
    ++present;
    while (present < team.threads && now_nanoseconds() < deadline) sched_yield();
  });
  started_threads = team.threads;
}

bool is_short_of_room() { return now_nanoseconds() < shortage_end; }

int tbb_setting(tbb::global_control::parameter setting) {
  return static_cast<int>(std::min<std::size_t>(tbb::global_control::active_value(setting), INT_MAX));
}

// TBB ends the process if it cannot start a worker, so it is never asked for one that might not fit.
int threads_with_room(int wanted) {
  const int started = started_threads;
  if (wanted <= started || is_short_of_room()) return std::min(wanted, started);
  const int threads =
      started + room_for_threads(wanted - started, tbb_setting(tbb::global_control::thread_stack_size));
  if (threads < wanted) shortage_end = now_nanoseconds() + kShortageNanoseconds;
  return threads;
}

Team form_team(int most, int arena_threads) {
  const std::lock_guard lock(locks().tbb);
  if (!tbb_is_open) return {};
  close_before_static_tbb();
  const int woken = std::min(arena_threads, tbb_setting(tbb::global_control::max_allowed_parallelism));
  const int threads = threads_with_room(std::min(most, woken));
  if (threads == 1 || !tbb_is_open) return {};  // exit may have begun meanwhile
  attach_to_tbb();
  const Team team{threads, threads < woken ? &narrow_arena(threads) : nullptr};
  if (threads > started_threads) call_roll(team);
  return team;
}

Team find_team(int most) {
  if (most == 1) return {};
  const int arena_threads = callers_arena_threads();
  if (arena_threads == 1) return {};
  if (is_attached && arena_threads <= std::min<int>(most, started_threads)) return {arena_threads};
  try {
    return form_team(most, arena_threads);
  } catch (const std::bad_alloc&) {
    return {};
  }
}

}  // namespace

int expected_tbb_threads(int most) {
  const int threads = std::min(most, callers_arena_threads());
  return is_short_of_room() ? std::min<int>(threads, started_threads) : threads;
}

int start_tbb_threads(int most) { return find_team(most).threads; }

void run_on_tbb(int most, int tasks, const std::function<void(int)>& work) {
  if (const Team team = find_team(most); team.threads > 1) run_on_team(team, tasks, work);
}

}  // namespace shapejit::runtime
