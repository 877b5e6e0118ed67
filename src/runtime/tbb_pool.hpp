#pragma once

#include <functional>

namespace shapejit::runtime {

// How many threads, with this one, its TBB arena has. It is 1 where TBB must not be entered: before the
// library's initializers, once the process is exiting, and in the child of a process that used the pool.
int tbb_concurrency();

// Runs work(0) to work(tasks - 1) in the caller's floating-point mode. Where TBB must not be entered it runs
// none of them.
void run_on_tbb(int tasks, const std::function<void(int)>& work);

}  // namespace shapejit::runtime
