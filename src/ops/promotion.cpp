#include "ops/promotion.hpp"

#include <algorithm>

namespace shapejit::ops {
namespace {

int kind_of(DType dtype) {
  return static_cast<int>(dtype != DType::kBool) + static_cast<int>(is_floating(dtype));
}

}  // namespace

DType promote(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  if (low == DType::kU8 && high == DType::kI8) return DType::kI16;
  if (low == DType::kF16 && high == DType::kBF16) return DType::kF32;
  return high;
}

bool can_cast(DType from, DType to) { return kind_of(from) <= kind_of(to); }

void CommonDType::add(DType dtype, Strength strength) {
  if (strength == Strength::kNumber && is_floating(dtype)) dtype = DType::kF32;
  std::optional<DType>& common = by_strength_[static_cast<std::size_t>(strength)];
  common = promote(common.value_or(dtype), dtype);
}

DType CommonDType::get() const {
  DType common = DType::kBool;
  for (const std::optional<DType>& stronger : by_strength_) {
    if (stronger && kind_of(*stronger) >= kind_of(common)) common = *stronger;
  }
  return common;
}

}  // namespace shapejit::ops
