#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace shapejit::python {

// The memory of one call, on the stack as far as it goes. It is released as a whole.
// std::pmr would do the same, but its virtual calls slow a small call down.
class CallMemory {
 public:
  CallMemory() {}  // NOLINT(modernize-use-equals-default): it must not clear the stack

  void* take(std::size_t bytes) {
    const std::size_t cells = (bytes + sizeof(Cell) - 1) / sizeof(Cell);
    if (used_ + cells > stack_.size()) [[unlikely]]
      return heap_.emplace_back(std::make_unique_for_overwrite<Cell[]>(cells)).get();
    return stack_.data() + std::exchange(used_, used_ + cells);
  }

 private:
  using Cell = std::max_align_t;
  // Holds the Views of about a dozen operands.
  static constexpr std::size_t kStackBytes = 8192;

  std::array<Cell, kStackBytes / sizeof(Cell)> stack_;
  std::size_t used_ = 0;
  std::vector<std::unique_ptr<Cell[]>> heap_;
};

// A list whose greatest size is known. It never moves its items.
template <class T>
class BoundedList {
 public:
  BoundedList(std::size_t capacity, CallMemory& memory)
      // NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be pointers
      : begin_(static_cast<T*>(memory.take(capacity * sizeof(T)))), end_(begin_) {}
  BoundedList(const BoundedList&) = delete;
  BoundedList& operator=(const BoundedList&) = delete;
  ~BoundedList() { std::destroy(begin_, end_); }

  // There must be room.
  template <class... Parts>
  T& add(Parts&&... parts) {
    std::construct_at(end_, std::forward<Parts>(parts)...);
    return *end_++;
  }

  std::size_t size() const { return end_ - begin_; }
  T* begin() const { return begin_; }
  T* end() const { return end_; }
  T& operator[](std::size_t i) const { return begin_[i]; }
  T& back() const { return end_[-1]; }

 private:
  T* begin_;
  T* end_;
};

}  // namespace shapejit::python
