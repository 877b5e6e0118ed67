#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "calls/reference/array.hpp"

// The reference for reductions, slices and joins. Operands are taken to be exact.
namespace shapejit::test {

using Row = std::vector<Real>;
// Gives one number for the row, or one for each of its elements.
using RowRule = std::function<std::vector<Number>(const Row&, DType)>;

// Applies the rule to each row along `dims`, which ascend. Those keep their place, with extent 1 if it folds.
Array map_rows(const Array& x, const Shape& dims, DType result, bool folds, const RowRule& rule);

std::vector<Number> sum_of(const Row& row, DType dtype);
std::vector<Number> mean_of(const Row& row, DType dtype);
std::vector<Number> largest_of(const Row& row, DType dtype);
std::vector<Number> smallest_of(const Row& row, DType dtype);
std::vector<Number> variance_of(const Row& row, DType dtype);  // unbiased
std::vector<Number> deviation_of(const Row& row, DType dtype);
std::vector<Number> place_of_largest(const Row& row, DType dtype);
std::vector<Number> place_of_smallest(const Row& row, DType dtype);
std::vector<Number> product_of(const Row& row, DType dtype);
std::vector<Number> any_of(const Row& row, DType dtype);
std::vector<Number> all_of(const Row& row, DType dtype);
std::vector<Number> sum_of_numbers(const Row& row, DType dtype);  // without the NaNs
RowRule norm_of(Real order);
std::vector<Number> logsumexp_of(const Row& row, DType dtype);
std::vector<Number> softmax_of(const Row& row, DType dtype);
std::vector<Number> log_softmax_of(const Row& row, DType dtype);
std::vector<Number> cumsum_of(const Row& row, DType dtype);
std::vector<Number> cumprod_of(const Row& row, DType dtype);
// Both with an eps of 1/8.
std::vector<Number> layer_norm_of(const Row& row, DType dtype);
std::vector<Number> rms_norm_of(const Row& row, DType dtype);

// The elements at `first` and these strides from it, counted in row-major order.
Array strided(const Array& x, const Shape& shape, const Shape& strides, std::int64_t first = 0);
Array joined(const std::vector<const Array*>& pieces, std::size_t dim);

}  // namespace shapejit::test
