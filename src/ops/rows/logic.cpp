// Comparisons, tests of a value's class, and operations on bools and bits.
#include <cmath>
#include <functional>

#include "math/floats.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

constexpr Typing kShift{Promotion::kCommon, kIntegers};

// The dtype in which two operands are compared. No integer dtype holds a u64 and a signed one, and the f64
// that they promote to would round them.
DType compared_dtype(Args x) {
  const DType left = x.given(0).dtype;
  const DType right = x.given(1).dtype;
  const bool has_rounded_integers = x.is_float() && is_integer(left) && is_integer(right);
  return has_rounded_integers || (left == DType::kU64 && right == DType::kU64) ? DType::kU64 : x.dtype();
}

// Whether an integer beyond the dtype's range wraps into it, as it does in the comparisons that ATen has.
// Unsigned dtypes wider than u8 have only == and != there.
bool wraps_operands(Args x, bool is_ordering) {
  const bool has_tensor = is_tensor(x.call()[0]) || is_tensor(x.call()[1]);
  const bool is_in_aten = !is_ordering || is_signed(x.dtype()) || x.dtype() == DType::kU8;
  return !x.call().dialect().is_numpy() && has_tensor && !x.is_float() && is_in_aten;
}

// Otherwise such an integer is below or above every value of the other operand.
template <class Comparison>
Value compare(Builder& b, Args x) {
  constexpr Comparison kHolds;
  const DType dtype = compared_dtype(x);
  if (!is_integer(dtype)) return kHolds(x.rounded(0), x.rounded(1));
  const auto operand = [&](std::size_t i) { return ordered(promote_to(x.given(i), dtype).value, dtype); };
  const Value wrapping = kHolds(operand(0), operand(1));
  if (wraps_operands(x, kHolds(0, 1) != kHolds(1, 0))) return wrapping;
  for (const int i : {0, 1}) {
    if (holds_all_of(dtype, x.given(i).dtype) || x.given(i).dtype == DType::kBool) continue;
    const auto [below, above] = excess_of(x.given(i), dtype);
    const Value beyond = b.select(below, b.mask(kHolds(i, 1 - i)), b.mask(kHolds(1 - i, i)));
    return b.select(below | above, beyond, wrapping);
  }
  return wrapping;
}

constexpr PointwiseRow kLogicRows[] = {
    {"eq.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "eq.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self == other`.", kPredicate, compare<std::equal_to<>>},
    {"ne.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "ne.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self != other`.", kPredicate, compare<std::not_equal_to<>>},
    {"lt.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "lt.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self < other`.", kPredicate, compare<std::less<>>},
    {"le.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "le.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self <= other`.", kPredicate, compare<std::less_equal<>>},
    {"gt.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "gt.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self > other`.", kPredicate, compare<std::greater<>>},
    {"ge.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "ge.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self >= other`.", kPredicate, compare<std::greater_equal<>>},

    {"isnan(Tensor self) -> Tensor", "Whether it is NaN.", kPredicate,
     [](Builder& b, Args x) { return x.is_float() ? x[0] != x[0] : b.mask(false); }},
    {"isinf(Tensor self) -> Tensor", "Whether it is an infinity.", kPredicate,
     [](Builder& b, Args x) { return x.is_float() ? b.abs(x[0]) == INFINITY : b.mask(false); }},
    {"isposinf(Tensor self) -> Tensor", "Whether it is `inf`.", kPredicate,
     [](Builder& b, Args x) { return x.is_float() ? x[0] == INFINITY : b.mask(false); }},
    {"isneginf(Tensor self) -> Tensor", "Whether it is `-inf`.", kPredicate,
     [](Builder& b, Args x) { return x.is_float() ? x[0] == -INFINITY : b.mask(false); }},
    {"isfinite(Tensor self) -> Tensor", "Whether it is neither NaN nor an infinity.", kPredicate,
     [](Builder& b, Args x) { return x.is_float() ? b.abs(x[0]) < INFINITY : b.mask(true); }},
    {"signbit(Tensor self) -> Tensor", "Whether its sign is negative, as that of -0 is.", kPredicate,
     [](Builder& b, Args x) { return is_unsigned(x.dtype()) ? b.mask(false) : math::has_sign_bit(x[0]); }},

    {"logical_and(Tensor self, Tensor other) -> Tensor", "Whether both are nonzero.", kPredicate,
     [](Builder&, Args x) { return x.truth(0) & x.truth(1); }},
    {"logical_or(Tensor self, Tensor other) -> Tensor", "Whether either is nonzero.", kPredicate,
     [](Builder&, Args x) { return x.truth(0) | x.truth(1); }},
    {"logical_xor(Tensor self, Tensor other) -> Tensor", "Whether just one is nonzero.", kPredicate,
     [](Builder&, Args x) { return x.truth(0) ^ x.truth(1); }},
    {"logical_not(Tensor self) -> Tensor", "Whether it is zero.", kPredicate,
     [](Builder&, Args x) { return ~x.truth(0); }},

    {"bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor\n"
     "bitwise_and.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     "`self & other`.", kBitwise, [](Builder&, Args x) { return x.bits(0) & x.bits(1); }},
    {"bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "bitwise_or.Scalar(Tensor self, Scalar other) -> Tensor\n"
     "bitwise_or.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     "`self | other`.", kBitwise, [](Builder&, Args x) { return x.bits(0) | x.bits(1); }},
    {"bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "bitwise_xor.Scalar(Tensor self, Scalar other) -> Tensor\n"
     "bitwise_xor.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     "`self ^ other`.", kBitwise, [](Builder&, Args x) { return x.bits(0) ^ x.bits(1); }},
    {"bitwise_not(Tensor self) -> Tensor", "`~self`.", kBitwise, [](Builder&, Args x) { return ~x.bits(0); }},
    {"bitwise_left_shift.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "bitwise_left_shift.Tensor_Scalar(Tensor self, Scalar other) -> Tensor\n"
     "bitwise_left_shift.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     "`self << other`. A count that is negative or past the width gives 0.", kShift,
     [](Builder&, Args x) { return x.low_bits(0) << x[1]; }},
    {"bitwise_right_shift.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "bitwise_right_shift.Tensor_Scalar(Tensor self, Scalar other) -> Tensor\n"
     "bitwise_right_shift.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     "`self >> other`. A count that is negative or past the width leaves only the sign.", kShift,
     [](Builder& b, Args x) {
       return is_unsigned(x.dtype()) ? b.shift_right_unsigned(x[0], x[1]) : x[0] >> x[1];
     }},
};

}  // namespace

std::span<const PointwiseRow> logic_rows() { return kLogicRows; }

}  // namespace shapejit::ops
