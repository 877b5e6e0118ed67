#include "support/guarded_memory.hpp"

#include <sys/mman.h>

#include <new>

namespace shapejit::test {
namespace {

constexpr std::size_t kGuardBytes = 4096;  // one x86-64 page

}  // namespace

GuardedMemory::GuardedMemory(std::size_t bytes, Edge edge) : size_(bytes) {
  const std::size_t accessible = (bytes + kGuardBytes - 1) / kGuardBytes * kGuardBytes;
  mapped_bytes_ = accessible + 2 * kGuardBytes;
  void* mapping = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = static_cast<std::byte*>(mapping);
  if (mprotect(accessible_begin(), accessible, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping_, mapped_bytes_);
    throw std::bad_alloc();
  }
  data_ = edge == Edge::kStart ? accessible_begin() : accessible_end() - bytes;
}

GuardedMemory::~GuardedMemory() { munmap(mapping_, mapped_bytes_); }

std::byte* GuardedMemory::accessible_begin() const { return mapping_ + kGuardBytes; }
std::byte* GuardedMemory::accessible_end() const { return mapping_ + mapped_bytes_ - kGuardBytes; }

}  // namespace shapejit::test
