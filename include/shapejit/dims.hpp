#pragma once

#include <shapejit/error.hpp>
#include <shapejit/literals.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace shapejit {

inline constexpr std::size_t kMaxRank = 32;

/// A shape, strides or another list of at most kMaxRank integers, held without allocating.
class Dims {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  Dims() noexcept {}  // NOLINT(modernize-use-equals-default): `Dims{}` must not clear the whole array
  Dims(std::initializer_list<Integer> values) { assign(values); }
  // No braces deduce this type, so it takes only a list that has it already, and never `{true}`.
  template <std::same_as<std::initializer_list<std::int64_t>> List>
  Dims(const List& values) : Dims(std::span(values)) {}
  explicit Dims(std::span<const std::int64_t> values) { assign(values); }
  Dims(const Dims& other) noexcept { *this = other; }
  ~Dims() = default;

  Dims& operator=(const Dims& other) noexcept {
    size_ = other.size_;
    for (std::size_t i = 0; i < size_; ++i) values_[i] = other.values_[i];
    return *this;
  }

  static Dims filled(std::size_t size, std::int64_t value) {
    Dims dims;
    while (dims.size() < size) dims.push_back(value);
    return dims;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t* data() { return values_; }
  const std::int64_t* data() const { return values_; }
  iterator begin() { return values_; }
  iterator end() { return values_ + size_; }
  const_iterator begin() const { return values_; }
  const_iterator end() const { return values_ + size_; }
  std::int64_t& operator[](std::size_t i) { return values_[i]; }
  std::int64_t operator[](std::size_t i) const { return values_[i]; }
  std::int64_t& back() { return values_[size_ - 1]; }
  std::int64_t back() const { return values_[size_ - 1]; }

  void push_back(std::int64_t value) {
    if (size_ == kMaxRank) throw Error("a tensor has at most 32 dimensions");
    values_[size_++] = value;
  }
  void pop_back() { --size_; }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  template <class Values>
  void assign(const Values& values) {
    for (const std::int64_t value : values) push_back(value);
  }

  std::size_t size_ = 0;
  std::int64_t values_[kMaxRank];
};

}  // namespace shapejit
