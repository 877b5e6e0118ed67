#include "runtime/locks.hpp"

#include <pthread.h>

namespace shapejit::runtime {
namespace {

constinit Locks all_locks;

template <class Action>
void for_each_lock(Action action) {
  action(all_locks.tbb);
  action(all_locks.call_tables);
  for (std::mutex& stripe : all_locks.compile) action(stripe);
  for (std::mutex* lock : {&all_locks.plans, &all_locks.weak_tables, &all_locks.code, &all_locks.options,
                           &all_locks.counters, &all_locks.trace})
    action(*lock);
}

void lock_all() {
  for_each_lock([](std::mutex& lock) { lock.lock(); });
}

void unlock_all() {
  for_each_lock([](std::mutex& lock) { lock.unlock(); });
}

[[maybe_unused]] const int kLocksForkHandler = pthread_atfork(lock_all, unlock_all, unlock_all);

}  // namespace

Locks& locks() { return all_locks; }

}  // namespace shapejit::runtime
