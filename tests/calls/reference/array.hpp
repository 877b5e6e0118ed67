#pragma once

#include <shapejit/dtype.hpp>

#include <cstdint>
#include <string>
#include <vector>

// The reference's own tensors. They share nothing with the library but the names of the dtypes.
namespace shapejit::test {

using Real = long double;  // holds every value of every dtype exactly
using Wide = __int128;     // holds every sum of two integers, and the low bits of a product
using Shape = std::vector<std::int64_t>;

inline constexpr DType kAllDTypes[] = {DType::kBool, DType::kU8,  DType::kI8,   DType::kI16, DType::kI32,
                                       DType::kI64,  DType::kF16, DType::kBF16, DType::kF32, DType::kF64,
                                       DType::kU16,  DType::kU32, DType::kU64};

// A right answer lies within `error` of `value`. With no error it has the very bits, the sign of a zero
// included. With an infinite error nothing is known of it.
struct Number {
  Real value = 0;
  Real error = 0;

  bool admits(Real answer) const;
};

struct Array {
  DType dtype = DType::kF32;
  Shape shape;
  std::vector<Number> elements;  // row-major
};

// Empty if each element is one that `expected` admits. Otherwise it shows the first few that are not.
std::string differences(const Array& actual, const Array& expected);

Array array_of(DType dtype, const Shape& shape, const std::vector<Real>& values);
Array filled(DType dtype, const Shape& shape, Real value);

std::int64_t element_count(const Shape& shape);
Shape row_major_strides(const Shape& shape);
Shape broadcast_shapes(const Shape& a, const Shape& b);

// Each element's offset under these strides, in row-major order.
std::vector<std::int64_t> element_offsets(const Shape& shape, const Shape& strides);
// For each element of `to`, the row-major position in `from` that broadcasts to it.
std::vector<std::int64_t> broadcast_positions(const Shape& from, const Shape& to);

std::string describe(const Shape& shape);
std::string describe(Real value);

}  // namespace shapejit::test
