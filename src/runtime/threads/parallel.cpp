#include "runtime/threads/parallel.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "plan/launch.hpp"
#include "runtime/clock.hpp"
#include "runtime/host.hpp"
#include "runtime/options.hpp"
#include "runtime/report/counters.hpp"
#include "runtime/threads/host_pool.hpp"
#include "runtime/threads/tbb_pool.hpp"
#include "runtime/threads/wake_policy.hpp"

namespace shapejit::runtime {
namespace {

constexpr int kMaxThreads = 256;  // their slices take 16 KB of the caller's stack
// Each thread's part of a job is at least this long.
constexpr double kMinShareNanoseconds = plan::kMinParallelNanoseconds / 2;
// A slice goes in halves, down to this fraction of it: few calls of the body, yet an even finish.
constexpr std::int64_t kFinestSplit = 16;
// About ten times what falling asleep and being woken costs.
constexpr std::int64_t kLongestWaitNanoseconds = 1'000'000;

constinit thread_local WakePolicy wake_policy;
constinit thread_local bool job_is_timed = false;  // the latest job that asked for threads met the policy
constinit thread_local sj_threads chosen_threads{};
constinit thread_local bool is_in_job = false;

bool uses_tbb() { return chosen_threads.parallel_for == nullptr; }

int thread_cap() {
  int threads = kMaxThreads;
  for (const int cap : {options().num_threads, chosen_threads.count}) {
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
  SharedJob(int threads, std::int64_t units, void (*body)(const void*, Share), const void* context)
      : threads_(threads),
        finest_(((units / threads) + kFinestSplit - 1) / kFinestSplit),
        body_(body),
        context_(context) {
    std::int64_t begin = 0;
    for (int worker = 0; worker < threads; ++worker) {
      const std::int64_t end = begin + (units / threads) + (worker < units % threads ? 1 : 0);
      slices_[worker].next = begin;
      slices_[worker].end = end;
      begin = end;
    }
  }

  // Works through the worker's own slice, then through what is left of the others'.
  void work(int worker) {
    const InJob in_job;
    for (int i = worker; i < threads_; ++i) drain(slices_[i], worker);
    for (int i = 0; i < worker; ++i) drain(slices_[i], worker);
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
  struct alignas(64) Slice {
    std::int64_t next;
    std::int64_t end;
  };

  void drain(Slice& slice, int worker) const {
    const std::atomic_ref next(slice.next);
    std::int64_t begin = next.load(std::memory_order_relaxed);
    while (begin < slice.end) {
      const std::int64_t end = std::min(slice.end, begin + std::max(finest_, (slice.end - begin + 1) / 2));
      if (next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) {
        body_(context_, {begin, end, worker});
        begin = end;
      }
    }
  }

  int threads_;
  std::int64_t finest_;
  void (*body_)(const void*, Share);
  const void* context_;
  alignas(64) std::atomic<int> busy_{0};
  std::array<Slice, kMaxThreads> slices_;
};

}  // namespace

sj_threads& callers_threads() { return chosen_threads; }

int available_threads() {
  if (is_in_job) return 1;
  return uses_tbb() ? std::min(thread_cap(), expected_tbb_threads(host_cpu_quota())) : thread_cap();
}

int choose_threads(double nanoseconds) {
  job_is_timed = false;
  if (nanoseconds < plan::kMinParallelNanoseconds || is_in_job) return 1;
  if (const int forced = options().overrides.threads; forced != 0) return forced;
  if (thread_cap() == 1) return 1;
  // Only the host knows whether a pool of its own is asleep, and it may then run the tasks in turn.
  job_is_timed = uses_tbb();
  if (job_is_timed && !wake_policy.start(now_nanoseconds(), nanoseconds)) return 1;
  const int threads = uses_tbb() ? std::min(thread_cap(), start_tbb_threads(host_cpu_quota())) : thread_cap();
  return static_cast<int>(std::min<double>(threads, nanoseconds / kMinShareNanoseconds));
}

void parallel_for(int threads, std::int64_t units, void (*body)(const void* context, Share),
                  const void* context) {
  if (units <= 0) return;
  threads = static_cast<int>(std::min<std::int64_t>({threads, units, kMaxThreads}));
  if (threads <= 1 || is_in_job) {
    const bool is_timed = job_is_timed;  // the body may hold jobs of its own
    body(context, {0, units, 0});
    if (is_timed) wake_policy.finish(now_nanoseconds(), false);
    return;
  }
  count(&Statistics::parallel_jobs);
  SharedJob job(threads, units, body, context);
  if (uses_tbb()) {
    const int most = std::max(threads, host_cpu_quota());  // only a test asks for more than the quota
    run_on_tbb(most, threads, [&job](int worker) { job.work_and_wait(worker); });
  } else {
    run_on_host_pool(chosen_threads, threads, [&job](int worker) { job.work(worker); });
  }
  job.work(0);  // finds nothing left, unless the pool skipped every task
  if (uses_tbb()) wake_policy.finish(now_nanoseconds(), true);
}

}  // namespace shapejit::runtime
