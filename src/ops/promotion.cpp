#include "ops/promotion.hpp"

#include <algorithm>

namespace shapejit::ops {
namespace {

// The narrowest dtype that passes the test. If none does, as none holds both a u64 and an i64, it is f64.
DType narrowest(auto passes) {
  std::optional<DType> best;
  for (const DType dtype : kDTypes) {
    if (passes(dtype) && (!best || size_of(dtype) < size_of(*best))) best = dtype;
  }
  return best.value_or(DType::kF64);
}

// The dtype of the higher kind, or within a kind the narrowest that holds both.
DType promote(DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  return narrowest(
      [=](DType c) { return kind_of(c) == kind_of(a) && holds_all_of(c, a) && holds_all_of(c, b); });
}

DType float_with_digits_of(DType dtype) {
  if (is_floating(dtype)) return dtype;
  return narrowest([=](DType real) {
    return row_of(real).encoding == Encoding::kIeeeFloat && digits_of(real) >= digits_of(dtype);
  });
}

}  // namespace

bool holds_all_of(DType wide, DType narrow) {
  // What the digits leave is an integer's sign, or as many bits as a float's exponent has.
  const auto other_bits = [](DType dtype) { return (8 * size_of(dtype)) - digits_of(dtype); };
  return digits_of(wide) >= digits_of(narrow) && other_bits(wide) >= other_bits(narrow);
}

void CommonDType::add(DType dtype, Strength strength) {
  if (strength == Strength::kNumber && is_floating(dtype)) dtype = dialect_.default_float;
  if (strength == Strength::kNumber && is_integer(dtype)) dtype = DType::kI64;  // however large it is
  if (strength == Strength::kRankZero && dialect_.is_numpy()) strength = Strength::kTensor;
  if (strength == Strength::kTensor)
    least_float_ = std::ranges::max(least_float_, float_with_digits_of(dtype), {}, size_of);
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
