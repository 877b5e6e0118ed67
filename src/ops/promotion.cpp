#include "ops/promotion.hpp"

#include <algorithm>

namespace shapejit::ops {
namespace {

int kind_of(DType dtype) {
  return static_cast<int>(dtype != DType::kBool) + static_cast<int>(is_floating(dtype));
}

// The smallest dtype that ATen holds to cover both.
DType promote(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  if (low == DType::kU8 && high == DType::kI8) return DType::kI16;
  if (low == DType::kF16 && high == DType::kBF16) return DType::kF32;
  return high;
}

DType float_with_digits_of(DType dtype) {
  if (is_floating(dtype)) return dtype;
  return size_of(dtype) == 1 ? DType::kF16 : size_of(dtype) == 2 ? DType::kF32 : DType::kF64;
}

}  // namespace

bool can_cast(DType from, DType to) { return kind_of(from) <= kind_of(to); }

void CommonDType::add(DType dtype, Strength strength) {
  if (strength == Strength::kNumber && is_floating(dtype)) dtype = dialect_.default_float;
  if (strength == Strength::kRankZero && dialect_.is_numpy()) strength = Strength::kTensor;
  if (strength == Strength::kTensor) least_float_ = std::max(least_float_, float_with_digits_of(dtype));
  std::optional<DType>& common = by_strength_[static_cast<std::size_t>(strength)];
  common = promote(common.value_or(dtype), dtype);
}

DType CommonDType::get() const {
  DType common = DType::kBool;
  for (const std::optional<DType>& stronger : by_strength_) {
    if (stronger && kind_of(*stronger) >= kind_of(common)) common = *stronger;
  }
  const bool has_float_tensor = is_floating(by_strength_.back().value_or(DType::kBool));
  const bool lacks_digits = size_of(common) < size_of(least_float_);
  return dialect_.is_numpy() && has_float_tensor && lacks_digits ? least_float_ : common;
}

DType CommonDType::as_float() const {
  const DType common = get();
  if (is_floating(common)) return common;
  return dialect_.is_numpy() && common != DType::kI64 ? least_float_ : dialect_.default_float;
}

}  // namespace shapejit::ops
