#pragma once

#include <shapejit/error.hpp>
#include <shapejit/literals.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace shapejit {

inline constexpr std::size_t kMaxRank = 32;

namespace detail {

template <class Range>
using ValueOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>;

// Text is none.
template <class Range>
concept IntegerRange = IntegerLike<ValueOf<Range>> && !std::same_as<ValueOf<Range>, char>;

}  // namespace detail

/// A shape, strides or another list of at most kMaxRank integers, held without allocating.
class Dims {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  Dims() noexcept {}  // NOLINT(modernize-use-equals-default): `Dims{}` must not clear the whole array
  Dims(std::initializer_list<Integer> values) { assign(values); }
  /// From any range of integers, such as a std::vector<int> or a std::array<std::size_t, 2>.
  template <detail::IntegerRange Range>
  Dims(const Range& values) {
    assign(values);
  }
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
    for (const Integer value : values) push_back(value);
  }

  std::size_t size_ = 0;
  std::int64_t values_[kMaxRank];
};

// NOLINTBEGIN(google-explicit-constructor)

/// The dimensions that a reduction runs over: `-1`, `{0, 2}`, or `{}` for all of them.
class DimList {
 public:
  DimList() = default;
  template <detail::IntegerLike T>
  DimList(T dim) : dims_{dim} {}
  DimList(std::initializer_list<Integer> dims) : dims_(dims) {}
  template <class T>
    requires std::is_convertible_v<const T&, Dims>
  DimList(const T& dims) : dims_(dims) {}

  const Dims& dims() const& { return dims_; }
  Dims dims() const&& { return dims_; }

 private:
  Dims dims_;
};

namespace detail {

// For an operator whose schema would take an empty list for no dimensions.
struct AllIfEmpty {
  const DimList& list;
};

}  // namespace detail

/// A window's size, stride or dilation: `2` for every dimension, `{2, 1}` for each, or `{}` for the default.
class Sizes {
 public:
  Sizes() = default;
  template <detail::IntegerLike T>
  Sizes(T size) : for_all_(size) {}
  Sizes(std::initializer_list<Integer> sizes) : for_each_(sizes) {}
  template <class T>
    requires std::is_convertible_v<const T&, Dims>
  Sizes(const T& sizes) : for_each_(sizes) {}

  /// Null unless it is one integer.
  const Integer* for_all() const { return for_all_ ? &*for_all_ : nullptr; }
  /// Null unless it is a list.
  const Dims* for_each() const { return for_each_.empty() ? nullptr : &for_each_; }

 private:
  std::optional<Integer> for_all_;
  Dims for_each_;
};

/// A convolution's padding: Sizes, or the word "same" or "valid".
class Padding : public Sizes {
 public:
  using Sizes::Sizes;
  Padding() = default;
  Padding(const Sizes& sizes) : Sizes(sizes) {}
  template <class T>
    requires std::is_convertible_v<const T&, std::string_view>
  Padding(const T& word) : word_(word) {}

  /// Null unless it is a word.
  const Choice* word() const { return word_ ? &*word_ : nullptr; }

 private:
  std::optional<Choice> word_;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace shapejit
