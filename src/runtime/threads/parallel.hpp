#pragma once

#include <shapejit/shapejit.h>

#include <array>
#include <cstdint>

namespace shapejit::runtime {

// The cap and the pool that the host chose for this thread's calls.
sj_threads& callers_threads();

// The most threads that a call of this thread's would get now.
int available_threads();

// How many threads work of this one-thread duration should use now. It is 1 when TBB's pool is asleep and
// the work is too short to pay for waking it, unless such work keeps coming. Call it once for each job.
int choose_threads(double nanoseconds);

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
void parallel_phases(int threads, const Phases& phases, void (*body)(const void* context, Share),
                     const void* context);

template <class Body>
void parallel_phases(int threads, const Phases& phases, const Body& body) {
  parallel_phases(
      threads, phases, [](const void* context, Share share) { (*static_cast<const Body*>(context))(share); },
      &body);
}

template <class Body>
void parallel_for(int threads, std::int64_t units, const Body& body) {
  parallel_phases(threads, {units}, body);
}

}  // namespace shapejit::runtime
