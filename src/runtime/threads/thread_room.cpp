#include "runtime/threads/thread_room.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <mutex>
#include <span>
#include <vector>

namespace shapejit::runtime {
namespace {

// The address space that glibc maps on a thread's first malloc. It keeps half.
constexpr std::size_t kMallocHeapBytes = std::size_t{128} << 20U;
// What TBB's allocator maps for a thread, with as much again left to the program.
constexpr std::size_t kWorkerDataBytes = std::size_t{8} << 20U;

struct MappedBytes {
  std::size_t all = 0;
  std::size_t data = 0;
};

MappedBytes read_mapped_bytes() {
  std::size_t all = 0;
  std::size_t data = 0;
  std::size_t skipped = 0;
  std::ifstream("/proc/self/statm") >> all >> skipped >> skipped >> skipped >> skipped >> data;
  const auto page_bytes = static_cast<std::size_t>(getpagesize());
  return {all * page_bytes, data * page_bytes};
}

// By arithmetic, since mapping up to a limit would make other threads' allocations fail meanwhile.
std::size_t threads_within_limit(int resource, std::size_t used_bytes, std::size_t bytes_each) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur > used_bytes ? (limit.rlim_cur - used_bytes) / bytes_each : 0;
}

struct TrialThread {
  std::mutex* gate = nullptr;
  pthread_t handle{};
  pid_t id = 0;
};

void* wait_at_gate(void* argument) {
  TrialThread& trial = *static_cast<TrialThread*>(argument);
  trial.id = gettid();
  const std::lock_guard lock(*trial.gate);
  return nullptr;
}

// A joined thread counts against the limits until the kernel has let go of its id.
void wait_until_gone(const TrialThread& trial) {
  pthread_join(trial.handle, nullptr);
  while (tgkill(getpid(), trial.id, 0) == 0) sched_yield();
}

// By trial, since the limits on tasks also count those of other processes.
std::size_t threads_that_start(std::size_t wanted, std::size_t stack_bytes) {
  std::mutex gate;
  std::vector<TrialThread> trials(wanted, {.gate = &gate});
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  std::size_t started = 0;
  {
    const std::lock_guard lock(gate);
    for (TrialThread& trial : trials) {
      if (pthread_create(&trial.handle, &attributes, wait_at_gate, &trial) != 0) break;
      ++started;
    }
  }
  pthread_attr_destroy(&attributes);
  std::ranges::for_each(std::span(trials).first(started), wait_until_gone);
  return started;
}

}  // namespace

int room_for_threads(int wanted, std::size_t stack_bytes) {
  const MappedBytes mapped = read_mapped_bytes();
  const std::size_t with_memory =
      std::min({static_cast<std::size_t>(wanted),
                threads_within_limit(RLIMIT_AS, mapped.all, stack_bytes + kMallocHeapBytes),
                threads_within_limit(RLIMIT_DATA, mapped.data, stack_bytes + kWorkerDataBytes)});
  return static_cast<int>(threads_that_start(with_memory, stack_bytes));
}

}  // namespace shapejit::runtime
