#include "ops/rows/checks.hpp"

#include <cmath>
#include <string>

#include "ops/cast.hpp"
#include "ops/promotion.hpp"

namespace shapejit::ops {
namespace {

bool fits(const Scalar& number, DType dtype) {
  const auto value = number.to<long double>();
  if (dtype == DType::kBool) return true;
  if (is_floating(dtype)) return !std::isfinite(value) || std::abs(value) <= largest_finite(dtype);
  const auto [lowest, highest] = range_of(dtype);
  // ATen lets a negative integer wrap into an unsigned dtype.
  const bool may_wrap = dtype == DType::kU8 && number.dtype() == DType::kI64;
  return value >= static_cast<long double>(may_wrap ? -highest : lowest) &&
         value <= static_cast<long double>(highest);
}

}  // namespace

void require_fits(const Call& call, std::size_t i, DType dtype) {
  if (const Scalar* number = call.number(i); number != nullptr && !fits(*number, dtype)) {
    call.refuse({i}, "that does not fit in " + std::string(name_of(dtype)));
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

void require_bool(const Call& call, std::size_t i) {
  if (call.dtype(i) != DType::kBool) call.refuse({i}, "it must be bool, such as the result of a comparison");
}

}  // namespace shapejit::ops
