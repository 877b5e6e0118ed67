#include "runtime/threads/host_pool.hpp"

#include <xmmintrin.h>

#include <atomic>
#include <exception>

#include "runtime/cache/call_table.hpp"

namespace shapejit::runtime {
namespace {

struct HostJob {
  const std::function<void(int)>* work;
  unsigned float_mode = _mm_getcsr();
  std::atomic<bool> has_failed{false};
  std::exception_ptr failure;
};

void run_host_task(void* context, int index) noexcept {
  HostJob& job = *static_cast<HostJob*>(context);
  const unsigned workers_mode = _mm_getcsr();
  _mm_setcsr(job.float_mode);
  try {
    (*job.work)(index);
  } catch (...) {
    if (!job.has_failed.exchange(true)) job.failure = std::current_exception();
  }
  _mm_setcsr(workers_mode);
}

}  // namespace

void run_on_host_pool(sj_threads threads, int tasks, const std::function<void(int)>& work) {
  HostJob job{.work = &work};
  // A pool that steals work may run the host's other tasks here, and their calls must not drop our plan.
  const PerThread<CallTable>::SetAside table;
  threads.parallel_for(threads.pool, tasks, run_host_task, &job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace shapejit::runtime
