// New Tensors with values in them.
#include <shapejit/tensor.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "api/elements.hpp"
#include "api/internal.hpp"

namespace shapejit {
namespace {

DType default_dtype_of(Scalar number) { return is_floating(number.dtype()) ? DType::kF32 : number.dtype(); }

// Computes the values as T, a piece at a time, and casts them.
template <class T, class ValueAt>
Tensor sequence(std::int64_t count, DType dtype, const ValueAt& value_at) {
  constexpr std::int64_t kPiece = 512;
  const Tensor result(dtype, {count});
  if (count == 0) return result;
  for (const std::int64_t end : {std::int64_t{0}, count - 1})
    api::require_fits("arange", value_at(end), dtype);
  std::array<T, kPiece> values{};
  for (std::int64_t first = 0; first < count; first += kPiece) {
    const std::int64_t length = std::min(kPiece, count - first);
    for (std::int64_t i = 0; i < length; ++i) values[i] = value_at(first + i);
    ViewAccess::part_of(result, first, {length}, {1}).copy_(View(values, {length}));
  }
  return result;
}

}  // namespace

Tensor zeros(const Dims& shape, DType dtype) { return full(shape, 0, dtype); }

Tensor ones(const Dims& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor full(const Dims& shape, Scalar value, std::optional<DType> dtype) {
  const Tensor result(dtype.value_or(default_dtype_of(value)), shape);
  api::require_fits("full", value, result.dtype());
  // Flat, so that shapes of one size share a plan.
  ViewAccess::part_of(result, 0, {result.numel()}, {1}).fill_(value);
  return result;
}

Tensor arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype) {
  const auto refuse = [&](const char* reason) {
    throw Error(fmt::format("arange: start is {}, end is {} and step is {}; {}", ops::to_string(start),
                            ops::to_string(end), ops::to_string(step), reason));
  };
  // A long double holds every integer and double exactly.
  const long double steps = (end.to<long double>() - start.to<long double>()) / step.to<long double>();
  if (!std::isfinite(steps) || !std::isfinite(step.to<double>()))
    refuse("they must be finite, and step not zero");
  if (steps < 0) refuse("step must lead from start towards end");
  if (steps > 0x1p60L) refuse("that is over 2^60 elements");
  if (dtype == DType::kBool) refuse("the dtype cannot be bool");

  if (is_floating(start.dtype()) || is_floating(end.dtype()) || is_floating(step.dtype())) {
    const auto first = start.to<double>();
    const auto stride = step.to<double>();
    const double count = std::ceil((end.to<double>() - first) / stride);  // rounded as in ATen
    if (!std::isfinite(count)) refuse("their distance overflows");
    return sequence<double>(static_cast<std::int64_t>(count), dtype.value_or(DType::kF32),
                            [&](std::int64_t i) { return first + static_cast<double>(i) * stride; });
  }
  // Unsigned, since a product may overflow on its way to a value between the ends.
  const auto bits_at = [&](std::uint64_t i) {
    return start.to<std::uint64_t>() + i * step.to<std::uint64_t>();
  };
  const auto count = static_cast<std::int64_t>(std::ceil(steps));
  if (start.dtype() != DType::kU64 && end.dtype() != DType::kU64) {
    return sequence<std::int64_t>(count, dtype.value_or(DType::kI64),
                                  [&](std::uint64_t i) { return static_cast<std::int64_t>(bits_at(i)); });
  }
  if (start.to<double>() < 0 || end.to<double>() < -1) refuse("no integer dtype holds both ends");
  return sequence<std::uint64_t>(count, dtype.value_or(DType::kU64), bits_at);
}

}  // namespace shapejit
