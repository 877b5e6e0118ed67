#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace shapejit::ops {

// A list that allocates only when it outgrows `kInline` elements. Scheduling makes several short lists for
// each operator, and their allocations would take as long as the rest of the work.
template <class T, std::size_t kInline>
class SmallVector {
 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): the room for the elements stays untouched
  explicit SmallVector(std::size_t size) : SmallVector() {
    reserve(size);
    while (size_ < size) emplace_back();
  }
  SmallVector(const SmallVector& other) : SmallVector() {
    for (const T& element : other) push_back(element);
  }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(SmallVector other) noexcept {
    clear();
    take(other);
    return *this;
  }
  ~SmallVector() { clear(); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }

  // The arguments must not be among the list's own elements.
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ == capacity_) grow(2 * size_);
    T* const element = std::construct_at(end(), std::forward<Arguments>(arguments)...);
    ++size_;
    return *element;
  }
  void push_back(const T& value) { emplace_back(value); }
  void push_back(T&& value) { emplace_back(std::move(value)); }
  void pop_back() { std::destroy_at(data_ + --size_); }

  void reserve(std::size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }

  void clear() {
    std::destroy(begin(), end());
    if (data_ != room) std::allocator<T>().deallocate(data_, capacity_);
    data_ = room;
    size_ = 0;
    capacity_ = kInline;
  }

  bool operator==(const SmallVector& other) const { return std::ranges::equal(*this, other); }

 private:
  // Into an empty list.
  void take(SmallVector& other) {
    if (other.data_ == other.room) {
      for (T& element : other) std::construct_at(room + size_++, std::move(element));
      return;
    }
    data_ = std::exchange(other.data_, other.room);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, kInline);
  }

  [[gnu::noinline]] void grow(std::size_t capacity) {
    const std::size_t count = size_;
    T* const larger = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), larger);
    clear();
    data_ = larger;
    size_ = count;
    capacity_ = capacity;
  }

  union {
    T room[kInline];
  };
  T* data_ = room;
  std::size_t size_ = 0;
  std::size_t capacity_ = kInline;
};

}  // namespace shapejit::ops
