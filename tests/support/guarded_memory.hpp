#pragma once

#include <cstddef>
#include <cstdint>

namespace shapejit::test {

// Memory between two inaccessible pages. Sanitizers cannot see generated code, but these pages fault on it.
// It is mapped sparsely: only the pages that are touched cost anything.
class GuardedMemory {
 public:
  // The end of the memory that touches its guard page.
  enum class Edge : std::uint8_t { kStart, kEnd };

  explicit GuardedMemory(std::size_t bytes, Edge edge = Edge::kEnd);
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }

  // Everything between the guard pages.
  std::byte* accessible_begin() const;
  std::byte* accessible_end() const;

 private:
  std::byte* mapping_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace shapejit::test
