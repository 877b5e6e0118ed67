#pragma once

#include <cstdint>

namespace shapejit::test {

// How often this thread has called operator new.
std::int64_t allocation_count();

// How many more blocks this thread has allocated than it has deleted.
std::int64_t live_allocations();

// Makes this thread's operator new throw `failures` times in a row, after that many more successes.
// A negative number of successes cancels it.
void fail_allocation_after(std::int64_t successes, std::int64_t failures = 1);

}  // namespace shapejit::test
