#pragma once

#include <shapejit/shapejit.h>

#include <array>
#include <cstdint>

#include "plan/launch.hpp"
#include "runtime/threads/crew.hpp"
#include "runtime/threads/slices.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

inline constexpr int kMaxThreads = 256;  // their slices take 16 KB of the caller's stack

// The cap and the pool that the host chose for this thread's calls.
const sj_threads& callers_threads();
void set_callers_threads(const sj_threads& threads);

// The most threads that a call of this thread's would get now.
int available_threads();

// The threads that one job, of this one-thread duration, should use now. That is one when TBB's pool is
// asleep and the work is too short to pay for waking it, unless such work keeps coming. It lives until the
// job ends. A crew is awake already, and so takes shorter jobs.
class JobThreads {
 public:
  // TBB allocates and locks, so a job in a lent workspace has only the host's own pool, if there is one.
  explicit JobThreads(double nanoseconds, const Workspace& workspace = {}, const Crew* crew = nullptr) {
    if (crew != nullptr) {
      size_ = crew_worth_using(nanoseconds, crew->size());
    } else if (nanoseconds >= plan::kMinParallelNanoseconds) {
      size_ = choose(nanoseconds, workspace.is_lent());
    }
  }
  ~JobThreads() {
    if (is_timed_) tell_wake_policy();
  }
  JobThreads(const JobThreads&) = delete;
  JobThreads& operator=(const JobThreads&) = delete;

  int size() const { return size_; }

 private:
  [[gnu::noinline]] int choose(double nanoseconds, bool avoids_tbb);
  [[gnu::noinline]] static void tell_wake_policy();

  int size_ = 1;
  bool is_timed_ = false;
};

// Runs lead(context, crew) once, on one of so many threads of the pool, while the others wait for its jobs.
void run_with_crew(int threads, const Forecast& forecast, void (*lead)(const void* context, Crew&),
                   const void* context);

template <class Lead>
void run_with_crew(int threads, const Forecast& forecast, const Lead& lead) {
  run_with_crew(
      threads, forecast, [](const void* context, Crew& crew) { (*static_cast<const Lead*>(context))(crew); },
      &lead);
}

// Who does a job: so many threads of the caller's crew, or of the pool if it leads none.
struct Workers {
  int count = 1;
  Crew* crew = nullptr;
};

// Units [begin, end) of a job. `worker` is below the job's thread count, and no two threads hold one at once.
struct Share {
  std::int64_t begin;
  std::int64_t end;
  int worker;
  int phase = 0;
};

// The units in each phase of a job.
using Phases = std::array<std::int64_t, 3>;

// Runs body(context, share) over shares that cover each phase's units once, and returns when all are done.
// A worker starts on the same contiguous slice in each call, and takes from the others' when it runs out.
// With one thread each phase is a single call of body, and TBB is not touched. If bodies throw, one of their
// exceptions reaches the caller.
//
// A phase starts when the one before it is done. A worker waits for that only once all its units are taken,
// so it waits for threads that are running, and never for a task that the pool has yet to start.
void parallel_phases(Workers workers, const Phases& phases, void (*body)(const void* context, Share),
                     const void* context);

template <class Body>
void parallel_phases(Workers workers, const Phases& phases, const Body& body) {
  parallel_phases(
      workers, phases, [](const void* context, Share share) { (*static_cast<const Body*>(context))(share); },
      &body);
}

template <class Body>
void parallel_for(Workers workers, std::int64_t units, const Body& body) {
  parallel_phases(workers, {units}, body);
}

}  // namespace shapejit::runtime
