#include "allocation_count.hpp"

#include <cstdlib>
#include <new>

namespace {

thread_local std::int64_t allocations = 0;
thread_local std::int64_t failing_allocation = -1;

}  // namespace

std::int64_t shapejit::test::allocation_count() { return allocations; }

void shapejit::test::fail_allocation_after(std::int64_t successes) {
  failing_allocation = successes < 0 ? -1 : allocations + successes;
}

void* operator new(std::size_t bytes) {
  void* const memory = allocations++ == failing_allocation ? nullptr : std::malloc(bytes + 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

// A sanitizer brings its own versions of these, which would not match the one above.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes + 1);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
