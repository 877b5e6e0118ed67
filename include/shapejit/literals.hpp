#pragma once

#include <shapejit/error.hpp>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

// The types of parameters that a schema calls int, bool and str. C++ would turn a bool, an integer, a float
// or a pointer into another in silence, and so read an argument in the wrong place as a valid one.
namespace shapejit {

namespace detail {

// A bool, or what stands for one, such as an element of a std::vector<bool>.
template <class T>
concept BoolLike = std::same_as<T, bool> ||
                   (std::is_convertible_v<const T&, bool> && requires(const T& x) { x.operator bool(); });

// An integer of any width, or what stands for one, such as an enumerator.
template <class T>
concept IntegerLike = !BoolLike<T> && std::is_convertible_v<const T&, std::int64_t> && requires(const T& x) {
  { +x } -> std::integral;
};

}  // namespace detail

// NOLINTBEGIN(google-explicit-constructor)

/// A dimension, a size, an index or a count: an integer of any type, but neither a bool nor a float.
class Integer {
 public:
  template <detail::IntegerLike T>
  constexpr Integer(T value) : value_(static_cast<std::int64_t>(value)) {
    if (std::is_unsigned_v<T> && value_ < 0) throw Error("an unsigned integer must fit in an int64");
  }

  constexpr operator std::int64_t() const { return value_; }

 private:
  std::int64_t value_;
};

/// `true` or `false`, but neither a number nor a pointer.
class Flag {
 public:
  template <detail::BoolLike T>
  constexpr Flag(T value) : value_(value) {}

  constexpr operator bool() const { return value_; }

 private:
  bool value_;
};

/// A word that selects a mode, such as "tanh". It keeps a copy, so options outlive the string they came from.
class Choice {
 public:
  template <class T>
    requires std::is_convertible_v<const T&, std::string_view>
  Choice(const T& word) : word_(std::string_view(word)) {}

  std::string_view word() const { return word_; }

 private:
  std::string word_;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace shapejit
