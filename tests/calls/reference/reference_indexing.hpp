#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "calls/reference/array.hpp"

// Reads and writes at indices, one element at a time. The indices are in range, or count from the end.
namespace shapejit::test {

// The elements of a tensor that some indices pick, as their row-major positions in it.
struct Places {
  Shape shape;
  std::vector<std::int64_t> positions;
};

// NumPy's subscript, with an index for each dimension, or null to take all of it.
Places subscripted(const Shape& self, const std::vector<const Array*>& indices);
// As gather picks them.
Places elements_at(const Shape& self, std::size_t dim, const Array& index);

Array picked(const Array& self, const Places& places);
// The source broadcasts to the places. Of its values for one element, the last one stays.
Array overwritten(Array self, const Places& places, const Array& source);
// Adds alpha times each of them, in row-major order. An f16 or bf16 result is not yet rounded.
Array accumulated(Array self, const Places& places, const Array& source, Real alpha = 1);

}  // namespace shapejit::test
