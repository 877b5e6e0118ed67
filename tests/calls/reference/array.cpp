#include "calls/reference/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "calls/reference/formats.hpp"

namespace shapejit::test {

bool Number::admits(Real answer) const {
  if ((answer == value && answer != 0) || std::isinf(error)) return true;
  if (std::isnan(value) || std::isnan(answer)) return std::isnan(value) && std::isnan(answer);
  if (error == 0) return answer == value && std::signbit(answer) == std::signbit(value);
  return answer == value || std::fabs(answer - value) <= error;
}

std::string differences(const Array& actual, const Array& expected) {
  constexpr int kShown = 4;
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return fmt::format("got {}{}, not {}{}", name_of(actual.dtype), describe(actual.shape),
                       name_of(expected.dtype), describe(expected.shape));
  }
  int wrong = 0;
  std::string examples;
  for (std::size_t i = 0; i < expected.elements.size(); ++i) {
    const Number& right = expected.elements[i];
    if (right.admits(actual.elements[i].value) || ++wrong > kShown) continue;
    examples += fmt::format("\n  element {} is {}, not {}", i, describe(actual.elements[i].value),
                            describe(right.value));
    if (right.error != 0) examples += " +- " + describe(right.error);
  }
  return wrong == 0 ? "" : fmt::format("{} of {} are wrong{}", wrong, expected.elements.size(), examples);
}

Array array_of(DType dtype, const Shape& shape, const std::vector<Real>& values) {
  Array array{dtype, shape, {}};
  for (const Real value : values) array.elements.push_back({convert(value, DType::kF64, dtype)});
  return array;
}

Array filled(DType dtype, const Shape& shape, Real value) {
  return array_of(dtype, shape, std::vector<Real>(element_count(shape), value));
}

std::int64_t element_count(const Shape& shape) {
  if (std::ranges::count(shape, 0) != 0) return 0;  // the other extents may be of any size
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  // Unsigned, since the extents of an empty shape may overflow.
  for (std::size_t i = shape.size(); i-- > 1;)
    strides[i - 1] = static_cast<std::int64_t>(static_cast<std::uint64_t>(strides[i]) * shape[i]);
  return strides;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape shape = a;
  for (std::size_t i = 1; i <= b.size(); ++i) {
    if (b[b.size() - i] != 1) shape[a.size() - i] = b[b.size() - i];
  }
  return shape;
}

std::vector<std::int64_t> element_offsets(const Shape& shape, const Shape& strides) {
  if (element_count(shape) == 0) return {};
  std::vector<std::int64_t> offsets{0};
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::vector<std::int64_t> longer;
    longer.reserve(offsets.size() * shape[dim]);
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < shape[dim]; ++i) longer.push_back(offset + i * strides[dim]);
    }
    offsets.swap(longer);
  }
  return offsets;
}

std::vector<std::int64_t> broadcast_positions(const Shape& from, const Shape& to) {
  const Shape dense = row_major_strides(from);
  Shape strides(to.size(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    if (from[from.size() - i] != 1) strides[to.size() - i] = dense[from.size() - i];
  }
  return element_offsets(to, strides);
}

std::string describe(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

std::string describe(Real value) {
  char text[40];
  std::snprintf(text, sizeof text, "%.20Lg", value);
  return text;
}

}  // namespace shapejit::test
