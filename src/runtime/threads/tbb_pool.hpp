#pragma once

#include <functional>

namespace shapejit::runtime {

// Each of these keeps to the caller's arena, to `most` threads with the caller, and to the workers that the
// system has room for. TBB is not entered before the library's initializers, once the process is exiting, or
// in the child of a process that used it: there the caller is alone.

// The threads that a job would get, as far as that is known without starting any.
int expected_tbb_threads(int most);

// The threads that a job gets. Those that do not exist yet are started.
int start_tbb_threads(int most);

// Runs work(0) to work(tasks - 1) in the caller's floating-point mode. If the caller is alone it runs none.
void run_on_tbb(int most, int tasks, const std::function<void(int)>& work);

}  // namespace shapejit::runtime
