#include "runtime/threads/parallel.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <utility>

#include "plan/launch.hpp"
#include "runtime/clock.hpp"
#include "runtime/host.hpp"
#include "runtime/options.hpp"
#include "runtime/per_thread.hpp"
#include "runtime/report/counters.hpp"
#include "runtime/threads/host_pool.hpp"
#include "runtime/threads/slices.hpp"
#include "runtime/threads/tbb_pool.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/threads/wake_policy.hpp"

namespace shapejit::runtime {
namespace {

constinit thread_local WakePolicy wake_policy;
constinit thread_local sj_threads chosen_threads{};
constinit thread_local bool is_in_job = false;

// Marks the threads that have chosen a pool, for a job in a lent workspace, which may touch the variables
// above only if its thread has done so before. Null until the first of them.
constinit std::atomic<const ThreadKey*> pool_mark{nullptr};

bool has_chosen_a_pool() {
  const ThreadKey* const key = pool_mark.load(std::memory_order_acquire);
  return key != nullptr && pthread_getspecific(key->id) != nullptr;
}

bool uses_tbb() { return chosen_threads.parallel_for == nullptr; }

int thread_cap(int option = options().num_threads) {
  int threads = kMaxThreads;
  for (const int cap : {option, chosen_threads.count}) {
    if (cap != 0) threads = std::min(threads, cap);
  }
  return threads;
}

class InJob {
 public:
  InJob() { is_in_job = true; }
  ~InJob() { is_in_job = false; }
  InJob(const InJob&) = delete;
  InJob& operator=(const InJob&) = delete;
};

class SharedJob {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the slices in use are set
  SharedJob(int threads, const Phases& phases, void (*body)(const void*, Share), const void* context)
      : threads_(threads), phases_(phases), body_(body), context_(context) {
    for (int phase = 0; phase < kPhases; ++phase) {
      if (phases[phase] == 0) continue;
      last_phase_ = phase;
      slices_[phase] = {phases[phase], threads};
      for (int worker = 0; worker < threads; ++worker)
        progress_[worker].next[phase] = slices_[phase].start_of(worker);
    }
  }

  void work(int worker) {
    const InJob in_job;
    try {
      for (int phase = 0; phase <= last_phase_; ++phase) {
        if (phases_[phase] == 0) continue;
        std::int64_t units = 0;
        for (int i = worker; i < threads_; ++i) units += drain(phase, i, worker);
        for (int i = 0; i < worker; ++i) units += drain(phase, i, worker);
        if (phase < last_phase_ && !finish_phase(phase, units)) return;
      }
    } catch (...) {
      has_failed_ = true;
      throw;
    }
  }

  void work_and_wait(int worker) {
    busy_.fetch_add(1, std::memory_order_relaxed);
    work(worker);
    if (busy_.fetch_sub(1, std::memory_order_relaxed) == 1) return;
    // Left to TBB, a thread that finishes early would fall asleep, and then be late for the end of this job
    // or the start of the next.
    const std::int64_t deadline = now_nanoseconds() + kLongestWaitNanoseconds;
    while (busy_.load(std::memory_order_relaxed) != 0 && now_nanoseconds() < deadline) __builtin_ia32_pause();
  }

 private:
  static constexpr int kPhases = std::tuple_size_v<Phases>;

  // Through one thread's slices.
  struct alignas(64) Progress {
    Phases next;
  };

  // Gives the number of units that it did.
  std::int64_t drain(int phase, int slice, int worker) {
    const std::atomic_ref next(progress_[slice].next[phase]);
    const std::int64_t slice_end = slices_[phase].start_of(slice + 1);
    std::int64_t units = 0;
    for (std::int64_t begin = next.load(std::memory_order_relaxed); begin < slice_end;) {
      const std::int64_t end = slices_[phase].end_of_share(begin, slice_end);
      if (next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) {
        body_(context_, {begin, end, worker, phase});
        units += end - std::exchange(begin, end);
      }
    }
    return units;
  }

  // Counts a worker's units, and waits for the rest. False if they will never be done.
  bool finish_phase(int phase, std::int64_t units) {
    if (units != 0) done_[phase].fetch_add(units, std::memory_order_release);
    wait_until([&] { return done_[phase].load(std::memory_order_acquire) == phases_[phase] || has_failed_; });
    return !has_failed_;
  }

  int threads_;
  int last_phase_ = 0;
  Phases phases_;
  std::array<Slices, kPhases> slices_;
  void (*body_)(const void*, Share);
  const void* context_;
  alignas(64) std::atomic<int> busy_{0};
  std::atomic<bool> has_failed_{false};
  std::array<std::atomic<std::int64_t>, kPhases> done_{};
  std::array<Progress, kMaxThreads> progress_;
};

// A task is one reference. So nothing is allocated for it, and a worker follows few pointers to its job.
template <class TbbTask, class Task>
void run_on_pool(int threads, const TbbTask& tbb_task, const Task& task) {
  static_assert(sizeof(TbbTask) == sizeof(void*) && sizeof(Task) == sizeof(void*));
  if (uses_tbb()) {
    const int most = std::max(threads, host_cpu_quota());  // only a test asks for more than the quota
    run_on_tbb(most, threads, tbb_task);
  } else {
    run_on_host_pool(chosen_threads, threads, task);
  }
  task(0);  // finds nothing left, unless the pool skipped every task
  if (uses_tbb()) wake_policy.finish(now_nanoseconds(), true);
}

}  // namespace

const sj_threads& callers_threads() { return chosen_threads; }

void set_callers_threads(const sj_threads& threads) {
  if (threads.parallel_for != nullptr && !has_chosen_a_pool()) {
    const ThreadKey& key = lasting([] { return ThreadKey(nullptr); });
    if (pthread_setspecific(key.id, &key) != 0) throw std::bad_alloc();
    pool_mark.store(&key, std::memory_order_release);
  }
  chosen_threads = threads;
}

int available_threads() {
  if (is_in_job) return 1;
  return uses_tbb() ? std::min(thread_cap(), expected_tbb_threads(host_cpu_quota())) : thread_cap();
}

int JobThreads::choose(double nanoseconds, bool avoids_tbb) {
  if (avoids_tbb && !has_chosen_a_pool()) return 1;
  if (is_in_job) return 1;
  if (avoids_tbb) return uses_tbb() ? 1 : threads_worth_using(nanoseconds, thread_cap(thread_option()));
  if (const int forced = options().overrides.threads; forced != 0) return forced;
  if (thread_cap() == 1) return 1;
  // Only the host knows whether a pool of its own is asleep, and it may then run the tasks in turn.
  is_timed_ = uses_tbb();
  if (is_timed_ && !wake_policy.start(now_nanoseconds(), nanoseconds)) return 1;
  const int threads = uses_tbb() ? std::min(thread_cap(), start_tbb_threads(host_cpu_quota())) : thread_cap();
  return threads_worth_using(nanoseconds, threads);
}

void JobThreads::tell_wake_policy() { wake_policy.finish(now_nanoseconds(), false); }

void run_with_crew(int threads, const Forecast& forecast, void (*lead)(const void* context, Crew&),
                   const void* context) {
  Crew crew(threads, forecast);
  const auto join = [&](int task) { crew.join(task, [&] { lead(context, crew); }); };
  run_on_pool(threads, std::cref(join), std::cref(join));
}

void parallel_phases(Workers workers, const Phases& phases, void (*body)(const void* context, Share),
                     const void* context) {
  const std::int64_t units = std::ranges::max(phases);
  if (units <= 0) return;
  const auto threads = static_cast<int>(std::min<std::int64_t>({workers.count, units, kMaxThreads}));
  if (threads <= 1 || is_in_job) {
    for (int phase = 0; phase < std::ssize(phases); ++phase) {
      if (phases[phase] != 0) body(context, {0, phases[phase], 0, phase});
    }
    return;
  }
  count(&Statistics::parallel_jobs);
  SharedJob job(threads, phases, body, context);
  if (workers.crew != nullptr) {
    workers.crew->share(
        threads, [](void* shared, int worker) { static_cast<SharedJob*>(shared)->work(worker); }, &job);
  } else {
    run_on_pool(
        threads, [&job](int worker) { job.work_and_wait(worker); }, [&job](int worker) { job.work(worker); });
  }
}

}  // namespace shapejit::runtime
