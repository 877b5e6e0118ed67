#pragma once

#include <shapejit/export.h>
#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>
#include <shapejit/scalar.hpp>
#include <shapejit/view.hpp>

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>

namespace shapejit {
namespace detail {

// Floats get `digits` significant digits.
SHAPEJIT_API std::string text_of(const View& view, std::int64_t digits);
SHAPEJIT_API std::string text_of(const Scalar& number, std::int64_t digits);
SHAPEJIT_API std::string text_of(const Dims& dims, std::int64_t digits);
SHAPEJIT_API std::string text_of(DType dtype, std::int64_t digits);

template <class T>
concept Printable =
    std::derived_from<T, View> || std::same_as<T, Scalar> || std::same_as<T, Dims> || std::same_as<T, DType>;

}  // namespace detail

/// Prints a shape as `[2, 3]`, a dtype as `f32`, and a tensor as those and its elements, at the stream's
/// precision. A tensor of over 1,000 elements shows only the ends of each dimension.
template <class Traits, detail::Printable T>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const T& value) {
  return stream << detail::text_of(value, stream.precision());
}

}  // namespace shapejit
