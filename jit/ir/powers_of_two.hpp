#pragma once

#include <bit>
#include <concepts>
#include <type_traits>

// <bit>'s functions, for the signed integers in which sizes are counted. None takes a negative number.
namespace shapejit {

template <std::signed_integral T>
constexpr T power_of_two_at_most(T count) {
  return static_cast<T>(std::bit_floor(static_cast<std::make_unsigned_t<T>>(count)));
}

template <std::signed_integral T>
constexpr T power_of_two_at_least(T count) {
  return static_cast<T>(std::bit_ceil(static_cast<std::make_unsigned_t<T>>(count)));
}

template <std::signed_integral T>
constexpr bool is_power_of_two(T count) {
  return std::has_single_bit(static_cast<std::make_unsigned_t<T>>(count));
}

}  // namespace shapejit
