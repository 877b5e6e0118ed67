#pragma once

#include <cstdint>

namespace shapejit::test {

// How often this thread has called operator new.
std::int64_t allocation_count();

// Makes this thread's operator new throw once, after that many more successes. A negative number cancels it.
void fail_allocation_after(std::int64_t successes);

}  // namespace shapejit::test
