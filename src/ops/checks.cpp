#include "ops/checks.hpp"

#include <cmath>

#include "ops/cast.hpp"
#include "ops/promotion.hpp"

namespace shapejit::ops {
namespace {

std::string unless_it_fits(bool fits, DType dtype) {
  return fits ? std::string() : fmt::format("that does not fit in {}", dtype);
}

// A long double holds every integer and double exactly.
std::string too_high(const Scalar& number, const Scalar& /*other*/, DType dtype) {
  return unless_it_fits(number.to<long double>() <= static_cast<long double>(range_of(dtype).highest), dtype);
}

std::string too_low(const Scalar& number, const Scalar& /*other*/, DType dtype) {
  return unless_it_fits(number.to<long double>() >= static_cast<long double>(range_of(dtype).lowest), dtype);
}

std::string misfit_in_aten(const Scalar& number, const Scalar& other, DType dtype) {
  const auto value = number.to<double>();
  if (is_floating(dtype))
    return unless_it_fits(!std::isfinite(value) || std::abs(value) <= largest_finite(dtype), dtype);
  const bool wraps = is_unsigned(dtype) && number.dtype() == DType::kI64 && value < 0;
  return out_of_range(wraps ? Scalar(0 - number.to<std::uint64_t>()) : number, other, dtype);
}

}  // namespace

std::string out_of_range(const Scalar& number, const Scalar& other, DType dtype) {
  return number.to<double>() < 0 ? too_low(number, other, dtype) : too_high(number, other, dtype);
}

bool is_held_to_aten(const Call& call, std::size_t i) {
  const Dialect::Library library = call.dialect().library;
  return library == Dialect::Library::kNone ? call.number(i) != nullptr
                                            : library == Dialect::Library::kPyTorch;
}

void require_fits(const Call& call, std::size_t i, DType dtype) {
  if (is_integer(dtype) || (is_floating(dtype) && is_held_to_aten(call, i)))
    call.require(misfit_in_aten, dtype, i);
}

void require_in_range(const Call& call, std::size_t i, DType dtype) {
  if (is_integer(dtype)) call.require(out_of_range, dtype, i);
}

void require_storable(const Call& call, std::size_t i, DType dtype) {
  (call.dialect().is_numpy() ? require_in_range : require_fits)(call, i, dtype);
}

void require_bound(const Call& call, std::size_t i, DType dtype, Bound bound) {
  if (is_held_to_aten(call, i)) {
    require_fits(call, i, dtype);
  } else if (is_integer(dtype)) {
    call.require(bound == Bound::kLower ? too_high : too_low, dtype, i);
  }
}

void numbers_must_fit(const Call& call, DType& dtype) {
  for (std::size_t i = 0; i < call.size(); ++i) require_fits(call, i, dtype);
}

void numbers_must_fit_integers(const Call& call, DType& dtype) {
  if (!is_floating(dtype)) numbers_must_fit(call, dtype);
}

void dtypes_must_match(const Call& call, DType& /*dtype*/) {
  if (is_tensor(call[0]) && is_tensor(call[1])) call.require_same_dtype(0, 1);
}

}  // namespace shapejit::ops
