#include "allocation_count.hpp"

#include <cstdlib>
#include <new>

namespace {

thread_local std::int64_t allocations = 0;
thread_local std::int64_t live_blocks = 0;
thread_local std::int64_t first_failure = 0;
thread_local std::int64_t failure_count = 0;

void* allocate_block(std::size_t bytes) {
  void* const memory = std::malloc(bytes + 1);
  if (memory != nullptr) ++live_blocks;
  return memory;
}

void free_block(void* memory) {
  if (memory != nullptr) --live_blocks;
  std::free(memory);
}

}  // namespace

std::int64_t shapejit::test::allocation_count() { return allocations; }

std::int64_t shapejit::test::live_allocations() { return live_blocks; }

void shapejit::test::fail_allocation_after(std::int64_t successes, std::int64_t failures) {
  first_failure = allocations + successes;
  failure_count = successes < 0 ? 0 : failures;
}

void* operator new(std::size_t bytes) {
  const std::int64_t since_first_failure = allocations++ - first_failure;
  const bool fails = since_first_failure >= 0 && since_first_failure < failure_count;
  void* const memory = fails ? nullptr : allocate_block(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

// A sanitizer brings its own versions of these, which would not match the one above.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocate_block(bytes);
}
void operator delete(void* memory) noexcept { free_block(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { free_block(memory); }
