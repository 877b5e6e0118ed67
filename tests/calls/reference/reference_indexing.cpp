#include "calls/reference/reference_indexing.hpp"

#include <algorithm>

#include "calls/reference/formats.hpp"
#include "calls/reference/reference.hpp"

namespace shapejit::test {
namespace {

// Moves each place by its index. In the places' shape, the index's own ends at axis `end`.
void displace(Places& places, const Array& index, std::size_t end, std::int64_t extent, std::int64_t stride) {
  Shape shape = index.shape;
  shape.resize(shape.size() + places.shape.size() - end, 1);
  for (std::size_t i = 0; const std::int64_t at : broadcast_positions(shape, places.shape)) {
    const auto value = static_cast<std::int64_t>(index.elements[at].value);
    places.positions[i++] += (value < 0 ? value + extent : value) * stride;
  }
}

template <class Float>
Real plus_multiple(Real sum, Real term, Real alpha) {
  const volatile Float product = static_cast<Float>(term) * static_cast<Float>(alpha);  // never contracted
  return static_cast<Float>(sum) + product;
}

}  // namespace

Places subscripted(const Shape& self, const std::vector<const Array*>& indices) {
  const Shape dense = row_major_strides(self);
  std::vector<std::size_t> indexed;
  Places places;
  Shape strides;
  Shape common;
  for (std::size_t dim = 0; dim < self.size(); ++dim) {
    if (dim < indices.size() && indices[dim] != nullptr) {
      indexed.push_back(dim);
      common = broadcast_shapes(common, indices[dim]->shape);
    } else {
      places.shape.push_back(self[dim]);
      strides.push_back(dense[dim]);
    }
  }
  const bool are_neighbours = indexed.back() - indexed.front() + 1 == indexed.size();
  const std::size_t first = are_neighbours ? indexed.front() : 0;
  places.shape.insert(places.shape.begin() + first, common.begin(), common.end());
  strides.insert(strides.begin() + first, common.size(), 0);
  places.positions = element_offsets(places.shape, strides);
  for (const std::size_t dim : indexed)
    displace(places, *indices[dim], first + common.size(), self[dim], dense[dim]);
  return places;
}

Places elements_at(const Shape& self, std::size_t dim, const Array& index) {
  Shape strides = row_major_strides(self);
  const std::int64_t stride = strides[dim];
  strides[dim] = 0;
  Places places{index.shape, element_offsets(index.shape, strides)};
  displace(places, index, index.shape.size(), self[dim], stride);
  return places;
}

Array picked(const Array& self, const Places& places) {
  Array result{self.dtype, places.shape, {}};
  for (const std::int64_t position : places.positions) result.elements.push_back(self.elements[position]);
  return result;
}

Array overwritten(Array self, const Places& places, const Array& source) {
  for (std::size_t i = 0; const std::int64_t from : broadcast_positions(source.shape, places.shape))
    self.elements[places.positions[i++]] = source.elements[from];
  return cast(self, self.dtype);
}

Array accumulated(Array self, const Places& places, const Array& source, Real alpha) {
  const auto add = self.dtype == DType::kF64 ? plus_multiple<double> : plus_multiple<float>;
  for (std::size_t i = 0; const std::int64_t from : broadcast_positions(source.shape, places.shape)) {
    Number& sum = self.elements[places.positions[i++]];
    const Number& term = source.elements[from];
    sum.error += term.error * std::max(alpha, -alpha);
    sum.value = is_floating(self.dtype)
                    ? add(sum.value, term.value, alpha)
                    : wrap(as_wide(sum.value) + as_wide(term.value) * as_wide(alpha), self.dtype);
  }
  return self;
}

}  // namespace shapejit::test
