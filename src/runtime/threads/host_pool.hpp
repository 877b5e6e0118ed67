#pragma once

#include <shapejit/shapejit.h>

#include <functional>

namespace shapejit::runtime {

// Runs work(0) to work(tasks - 1) through the host's parallel_for, in the caller's floating-point mode.
// No exception passes through the host's code: the first is thrown again once the pool has returned.
void run_on_host_pool(sj_threads threads, int tasks, const std::function<void(int)>& work);

}  // namespace shapejit::runtime
