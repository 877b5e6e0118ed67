#include "end_to_end/array.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "end_to_end/formats.hpp"

namespace shapejit::test {

bool Number::admits(Real answer) const {
  if (std::isinf(error)) return true;
  if (std::isnan(value) || std::isnan(answer)) return std::isnan(value) && std::isnan(answer);
  if (error == 0) return answer == value && std::signbit(answer) == std::signbit(value);
  return answer == value || std::fabs(answer - value) <= error;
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
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t i = shape.size(); i-- > 1;) strides[i - 1] = strides[i] * shape[i];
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

std::string describe(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t extent : shape) text += (text.size() > 1 ? "," : "") + std::to_string(extent);
  return text + "]";
}

std::string describe(Real value) {
  char text[40];
  std::snprintf(text, sizeof text, "%.20Lg", value);
  return text;
}

}  // namespace shapejit::test
