#include <cmath>

#include "calls/reference/formats.hpp"
#include "calls/reference/reference.hpp"
#include "calls/reference/sum.hpp"

namespace shapejit::test {
namespace {

// The sizes of a @ b, with a 1-D operand taken as a row on the left and as a column on the right.
struct ProductSizes {
  ProductSizes(const Shape& a, const Shape& b)
      : m(a.size() > 1 ? a[a.size() - 2] : 1), n(b.size() > 1 ? b.back() : 1), k(a.back()) {}

  std::int64_t m, n, k;
};

Shape batch_of(const Shape& shape) {
  return shape.size() > 2 ? Shape(shape.begin(), shape.end() - 2) : Shape{};
}

void add_row_times_column(Sum& sum, const Array& a, std::int64_t a_row, const Array& b, std::int64_t b_matrix,
                          std::int64_t column) {
  const auto [m, n, k] = ProductSizes(a.shape, b.shape);
  for (std::int64_t p = 0; p < k; ++p) {
    sum.add(a.elements[a_row * k + p].value, b.elements[(b_matrix * k + p) * n + column].value);
  }
}

}  // namespace

Array transposed(const Array& matrix) {
  Array result{matrix.dtype, {matrix.shape[1], matrix.shape[0]}, {}};
  for (const std::int64_t position : element_offsets(result.shape, {1, matrix.shape[1]})) {
    result.elements.push_back(matrix.elements[position]);
  }
  return result;
}

Array matrix_product(const Array& a, const Array& b) {
  const auto [m, n, k] = ProductSizes(a.shape, b.shape);
  const Shape batch = broadcast_shapes(batch_of(a.shape), batch_of(b.shape));
  const auto a_matrices = broadcast_positions(batch_of(a.shape), batch);
  const auto b_matrices = broadcast_positions(batch_of(b.shape), batch);

  Array result{a.dtype, batch, {}};
  if (a.shape.size() > 1) result.shape.push_back(m);
  if (b.shape.size() > 1) result.shape.push_back(n);
  for (std::size_t matrix = 0; matrix < a_matrices.size(); ++matrix) {
    for (std::int64_t i = 0; i < m * n; ++i) {
      Sum sum(a.dtype);
      add_row_times_column(sum, a, a_matrices[matrix] * m + i / n, b, b_matrices[matrix], i % n);
      result.elements.push_back(sum.result());
    }
  }
  return result;
}

Array summed_matrix_product(const Array& a, const Array& b) {
  const auto [m, n, k] = ProductSizes(a.shape, b.shape);
  Array result{a.dtype, {m, n}, {}};
  for (std::int64_t i = 0; i < m * n; ++i) {
    Sum sum(a.dtype);
    for (std::int64_t matrix = 0; matrix < a.shape[0]; ++matrix) {
      add_row_times_column(sum, a, matrix * m + i / n, b, matrix, i % n);
    }
    result.elements.push_back(sum.result());
  }
  return result;
}

Array sum_of_products(const std::vector<const Array*>& operands, const std::vector<std::string>& subscripts,
                      const std::string& result) {
  std::string indices = result;
  Shape extents(result.size(), 1);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    for (std::size_t dim = 0; const char index : subscripts[i]) {
      if (indices.find(index) == std::string::npos) indices += index;
      extents.resize(indices.size(), 1);
      if (const std::int64_t extent = operands[i]->shape[dim++]; extent != 1)
        extents[indices.find(index)] = extent;
    }
  }
  std::vector<std::vector<std::int64_t>> positions;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Shape& shape = operands[i]->shape;
    Shape steps(extents.size());
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
      steps[indices.find(subscripts[i][dim])] += shape[dim] == 1 ? 0 : row_major_strides(shape)[dim];
    positions.push_back(element_offsets(extents, steps));
  }

  const auto first_summed = extents.begin() + std::ssize(result);
  Array totals{operands[0]->dtype, Shape(extents.begin(), first_summed), {}};
  const std::int64_t terms = element_count(Shape(first_summed, extents.end()));
  for (std::int64_t element = 0; element < element_count(totals.shape); ++element) {
    Sum sum(totals.dtype);
    for (std::int64_t point = element * terms; point < (element + 1) * terms; ++point) {
      Real others = 1;
      for (std::size_t i = 1; i < operands.size(); ++i)
        others *= operands[i]->elements[positions[i][point]].value;
      sum.add(operands[0]->elements[positions[0][point]].value, others);
    }
    totals.elements.push_back(sum.result());
  }
  return totals;
}

Array scaled_sum(Real beta, const Array& addend, Real alpha, const Array& product) {
  const auto positions = broadcast_positions(addend.shape, product.shape);
  Array result{product.dtype, product.shape, {}};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    Sum sum(product.dtype);
    if (beta != 0) sum.add(beta, addend.elements[positions[i]].value);
    if (alpha != 0) sum.add(alpha, product.elements[i].value);
    Number number = sum.result();
    if (alpha != 0) number.error += std::fabs(alpha) * product.elements[i].error;
    result.elements.push_back(number);
  }
  return result;
}

}  // namespace shapejit::test
