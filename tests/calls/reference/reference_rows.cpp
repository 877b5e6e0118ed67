#include "calls/reference/reference_rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "calls/reference/formats.hpp"

namespace shapejit::test {
namespace {

// The relative error that a blocked sum may have, with room for a few more roundings. A plain running sum of
// many like terms is far outside it.
Real row_tolerance(DType dtype) { return 24 * float_format(compute_type(dtype)).epsilon(); }

Real total_of(const Row& row, const std::function<Real(Real)>& term = std::identity()) {
  Real total = 0;
  for (const Real x : row) total += term(x);
  return total;
}

Real magnitude_of(const Row& row) {
  return total_of(row, [](Real x) { return std::fabs(x); });
}

// Infinities and NaN are exact.
Number within(Real value, Real scale, DType dtype) {
  return {value, std::isfinite(value)
                     ? row_tolerance(dtype) * scale + float_format(compute_type(dtype)).smallest()
                     : 0};
}

// A scan rounds to f64 once for each term.
Real growth_of_error(Real terms, DType dtype) {
  return 1 + (terms * float_format(DType::kF64).epsilon() / row_tolerance(dtype));
}

std::vector<Number> each_of(const Row& row, const std::function<Number(Real)>& rule) {
  std::vector<Number> numbers;
  for (const Real x : row) numbers.push_back(rule(x));
  return numbers;
}

Real squared_deviations(const Row& row) {
  const Real mean = total_of(row) / row.size();
  return total_of(row, [mean](Real x) { return (x - mean) * (x - mean); });
}

Real log_sum_below(const Row& row, Real shift) {
  return std::log(total_of(row, [shift](Real x) { return std::exp(x - shift); }));
}

}  // namespace

Array map_rows(const Array& x, const Shape& dims, DType result, bool folds, const RowRule& rule) {
  Shape kept = x.shape;
  Shape along(x.shape.size(), 1);
  for (const std::int64_t dim : dims) std::swap(kept[dim], along[dim]);
  Array out{result, folds ? kept : x.shape, {}};
  out.elements.resize(element_count(out.shape));
  const std::vector<std::int64_t> within_row = element_offsets(along, row_major_strides(x.shape));
  for (std::size_t index = 0; const std::int64_t start : element_offsets(kept, row_major_strides(x.shape))) {
    Row row;
    for (const std::int64_t offset : within_row) row.push_back(x.elements[start + offset].value);
    if (row.empty() && !folds) break;
    const std::vector<Number> numbers = rule(row, result);
    for (std::size_t i = 0; i < numbers.size(); ++i)
      out.elements[folds ? index++ : start + within_row[i]] = numbers[i];
  }
  return out;
}

std::vector<Number> sum_of(const Row& row, DType dtype) {
  if (is_floating(dtype)) return {within(total_of(row), magnitude_of(row), dtype)};
  Wide total = 0;
  for (const Real x : row) total += static_cast<Wide>(x);
  return {{wrap(total, dtype)}};
}

std::vector<Number> mean_of(const Row& row, DType dtype) {
  return {within(total_of(row) / row.size(), magnitude_of(row) / row.size(), dtype)};
}

std::vector<Number> largest_of(const Row& row, DType /*dtype*/) {
  Real best = row.front();
  for (const Real x : row) {
    if (std::isnan(x) || x > best || (x == best && !std::signbit(x))) best = x;
  }
  return {{best}};
}

std::vector<Number> smallest_of(const Row& row, DType dtype) {
  Row negated;
  for (const Real x : row) negated.push_back(-x);
  return {{-largest_of(negated, dtype).front().value}};
}

std::vector<Number> variance_of(const Row& row, DType dtype) {
  const Real variance = squared_deviations(row) / std::max<Real>(0, std::ssize(row) - 1);
  return {within(variance, variance, dtype)};
}

std::vector<Number> deviation_of(const Row& row, DType dtype) {
  const Real deviation = std::sqrt(variance_of(row, dtype).front().value);
  return {within(deviation, deviation, dtype)};
}

std::vector<Number> place_of_largest(const Row& row, DType /*dtype*/) {
  std::size_t best = 0;
  for (std::size_t i = 0; i < row.size() && !std::isnan(row[best]); ++i) {
    if (std::isnan(row[i]) || row[i] > row[best]) best = i;
  }
  return {{static_cast<Real>(best)}};
}

std::vector<Number> place_of_smallest(const Row& row, DType dtype) {
  Row negated;
  for (const Real x : row) negated.push_back(-x);
  return place_of_largest(negated, dtype);
}

std::vector<Number> product_of(const Row& row, DType dtype) {
  if (!is_floating(dtype)) {
    std::uint64_t product = 1;
    for (const Real x : row) product *= static_cast<std::uint64_t>(static_cast<Wide>(x));
    return {{wrap(product, dtype)}};
  }
  Real mantissa = 1;
  int exponent = 0;
  for (const Real x : row) {
    int shift = 0;
    mantissa = std::frexp(mantissa * x, &shift);
    exponent += shift;
  }
  if (mantissa == 0 || !std::isfinite(mantissa)) return {{mantissa}};
  // In some order of its terms, a part of the product may underflow.
  const FloatFormat format = float_format(compute_type(dtype));
  const Real depth = total_of(row, [](Real x) { return std::max(0.0L, -std::log2(std::fabs(x))); });
  if (depth >= format.max_exponent - 1) return {{0, std::numeric_limits<Real>::infinity()}};
  const Real product = std::ldexp(mantissa, std::min(exponent, 2 * format.max_exponent));
  return {{product, std::fabs(product) * row.size() * format.epsilon()}};
}

std::vector<Number> any_of(const Row& row, DType /*dtype*/) {
  return {{std::ranges::count(row, 0) < std::ssize(row) ? 1.0L : 0.0L}};
}

std::vector<Number> all_of(const Row& row, DType /*dtype*/) {
  return {{std::ranges::count(row, 0) == 0 ? 1.0L : 0.0L}};
}

std::vector<Number> sum_of_numbers(const Row& row, DType dtype) {
  Row numbers = row;
  std::erase_if(numbers, [](Real x) { return std::isnan(x); });
  return sum_of(numbers, dtype);
}

RowRule norm_of(Real order) {
  return [order](const Row& row, DType dtype) -> std::vector<Number> {
    if (order == 0) return {{static_cast<Real>(std::ssize(row) - std::ranges::count(row, 0))}};
    Row magnitudes;
    for (const Real x : row) magnitudes.push_back(std::fabs(x));
    if (std::isinf(order)) return (order > 0 ? largest_of : smallest_of)(magnitudes, dtype);
    const Real norm =
        std::pow(total_of(magnitudes, [order](Real x) { return std::pow(x, order); }), 1 / order);
    return {within(norm, norm * std::max(1.0L, 1 / std::fabs(order)), dtype)};
  };
}

std::vector<Number> logsumexp_of(const Row& row, DType dtype) {
  const Real largest = row.empty() ? 0 : largest_of(row, dtype).front().value;
  const Real shift = std::isfinite(largest) ? largest : 0;
  const Real value = log_sum_below(row, shift) + shift;
  return {within(value, 1 + std::fabs(value) + std::fabs(shift), dtype)};
}

std::vector<Number> log_softmax_of(const Row& row, DType dtype) {
  const Real largest = largest_of(row, dtype).front().value;
  const Real log_sum = log_sum_below(row, largest);
  return each_of(row,
                 [&](Real x) { return within(x - largest - log_sum, 1 + largest - x + log_sum, dtype); });
}

std::vector<Number> softmax_of(const Row& row, DType dtype) {
  std::vector<Number> numbers = log_softmax_of(row, dtype);
  // A weight that would be subnormal need only be that small.
  const Real faintest =
      float_format(compute_type(dtype)).smallest() / float_format(compute_type(dtype)).epsilon();
  for (Number& x : numbers) {
    const Real weight = std::exp(x.value);
    x = std::isinf(x.value)
            ? Number{0}
            : within(weight, weight * (1 - x.value / 8) + faintest / row_tolerance(dtype), dtype);
  }
  return numbers;
}

std::vector<Number> cumsum_of(const Row& row, DType dtype) {
  Real total = 0;
  Real magnitude = 0;
  Real terms = 0;
  return each_of(row, [&](Real x) -> Number {
    if (!is_floating(dtype)) return {total = wrap(static_cast<Wide>(total) + static_cast<Wide>(x), dtype)};
    magnitude += std::fabs(x);
    return within(total += x, magnitude * growth_of_error(++terms, dtype), dtype);
  });
}

// Nothing is known of a product once it has left the normal numbers of f64.
std::vector<Number> cumprod_of(const Row& row, DType dtype) {
  Real product = 1;
  Real factors = 0;
  bool is_lost = false;
  return each_of(row, [&](Real x) -> Number {
    if (!is_floating(dtype)) {
      const auto bits = [](Real whole) { return static_cast<std::uint64_t>(static_cast<Wide>(whole)); };
      return {product = wrap(bits(product) * bits(x), dtype)};
    }
    product *= x;
    is_lost |= std::isnormal(product) && std::abs(std::ilogb(product)) > 1020;
    if (is_lost) return {0, HUGE_VALL};
    return within(product, std::fabs(product) * growth_of_error(++factors, dtype), dtype);
  });
}

std::vector<Number> layer_norm_of(const Row& row, DType dtype) {
  const Real mean = total_of(row) / row.size();
  const Real size = magnitude_of(row) / row.size();
  const Real scale = 1 / std::sqrt(squared_deviations(row) / row.size() + 0.125L);
  return each_of(
      row, [&](Real x) { return within((x - mean) * scale, (std::fabs(x - mean) + size) * scale, dtype); });
}

std::vector<Number> rms_norm_of(const Row& row, DType dtype) {
  const Real scale = 1 / std::sqrt(total_of(row, [](Real x) { return x * x; }) / row.size() + 0.125L);
  return each_of(row, [&](Real x) { return within(x * scale, std::fabs(x * scale), dtype); });
}

Array strided(const Array& x, const Shape& shape, const Shape& strides, std::int64_t first) {
  Array result{x.dtype, shape, {}};
  for (const std::int64_t offset : element_offsets(shape, strides))
    result.elements.push_back(x.elements[first + offset]);
  return result;
}

Array joined(const std::vector<const Array*>& pieces, std::size_t dim) {
  Array result{pieces.front()->dtype, pieces.front()->shape, {}};
  result.shape[dim] = 0;
  for (const Array* piece : pieces) result.shape[dim] += piece->shape[dim];
  const std::int64_t outer = element_count(Shape(result.shape.begin(), result.shape.begin() + dim));
  for (std::int64_t i = 0; i < outer; ++i) {
    for (const Array* piece : pieces) {
      const std::int64_t run = element_count(piece->shape) / outer;
      result.elements.insert(result.elements.end(), piece->elements.begin() + i * run,
                             piece->elements.begin() + (i + 1) * run);
    }
  }
  return result;
}

}  // namespace shapejit::test
