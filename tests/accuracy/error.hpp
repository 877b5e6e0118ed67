#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "functions.hpp"

namespace shapejit::accuracy {

// The gap between neighbouring T at a magnitude.
template <typename T>
double ulp_at(double magnitude) {
  using Limits = std::numeric_limits<T>;
  constexpr std::uint64_t kExponentField = 0x7FFULL << 52U;
  const double inside = std::clamp<double>(magnitude, Limits::min(), Limits::max());
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(inside) & kExponentField) * Limits::epsilon();
}

// How far a result is from a reference of a wider type, in ULP. It is inf for a wrong special value: NaN,
// infinities and signed zeros must match. A result that overflows counts as the power of two after the
// largest T.
template <typename T, typename Wide>
double error_in_ulp(const Function& function, double x, double y, T result, Wide reference) {
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  constexpr Wide kLargest = std::numeric_limits<T>::max();
  if (std::isnan(result) || std::isnan(reference))
    return std::isnan(result) && std::isnan(reference) ? 0 : kWrong;
  if (std::abs(result) > function.ceiling) return kWrong;
  if (std::isinf(reference)) return result == reference ? 0 : kWrong;
  if (std::abs(reference) < function.negligible && std::abs(result) <= function.negligible) return 0;
  if (reference == 0 && function.cancelling == nullptr) {
    return result == 0 && std::signbit(result) == std::signbit(reference) ? 0 : kWrong;
  }
  const double terms = function.cancelling == nullptr ? 0 : function.cancelling(x, y);
  const double ulp = ulp_at<T>(std::max(static_cast<double>(std::abs(reference)), terms));
  const auto finite = [&](Wide value) {
    return std::abs(value) <= kLargest + ulp ? value : std::copysign(kLargest + ulp, value);
  };
  return static_cast<double>(std::abs(finite(result) - finite(reference)) / ulp);
}

struct Worst {
  double ulp = 0;
  double x = 0;
  double y = 0;

  void consider(const Worst& candidate) {
    if (candidate.ulp > ulp) *this = candidate;
  }
};

}  // namespace shapejit::accuracy
