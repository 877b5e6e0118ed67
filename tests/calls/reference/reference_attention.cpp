#include <algorithm>
#include <cmath>
#include <span>

#include "calls/reference/formats.hpp"
#include "calls/reference/reference.hpp"
#include "calls/reference/reference_rows.hpp"

namespace shapejit::test {

Array with_matrices_transposed(const Array& array) {
  Shape shape = array.shape;
  Shape strides = row_major_strides(shape);
  for (Shape* list : {&shape, &strides}) std::iter_swap(list->end() - 1, list->end() - 2);
  return strided(array, shape, strides);
}

Array softmax_product(const Array& scores, const Array& values, Real of_masked_row) {
  const std::int64_t keys = scores.shape.back();
  const Real epsilon = float_format(compute_type(values.dtype)).epsilon();
  Array weights{DType::kF64, scores.shape, scores.elements};
  Array errors = weights;  // of the weights
  for (std::int64_t first = 0; first < std::ssize(scores.elements); first += keys) {
    const auto row = std::span(scores.elements).subspan(first, keys);
    const Real peak = std::ranges::max(row, {}, &Number::value).value;
    const Real relative_error =
        std::expm1(2 * std::ranges::max(row, {}, &Number::error).error) + (keys + 16) * epsilon;
    Real total = 0;
    for (const Number& score : row) total += std::exp(score.value - peak);
    for (std::int64_t key = 0; key < keys; ++key) {
      const Real weight = peak == -HUGE_VALL ? of_masked_row : std::exp(row[key].value - peak) / total;
      weights.elements[first + key] = {weight};
      errors.elements[first + key] = {
          weight == 0 ? 0 : weight * (relative_error + (peak - row[key].value) * epsilon) + 1e-34L};
    }
  }
  Array magnitudes = values;
  for (Number& each : magnitudes.elements) each.value = std::fabs(each.value);
  const Array bounds = matrix_product(errors, magnitudes);
  Array result = matrix_product(weights, values);
  result.dtype = values.dtype;
  for (std::size_t i = 0; i < bounds.elements.size(); ++i)
    result.elements[i].error += bounds.elements[i].value;
  return result;
}

}  // namespace shapejit::test
