// Comparisons, tests of a value's class, and operations on bools and bits.
#include <cmath>
#include <functional>

#include "math/floats.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

constexpr Typing kShift{Promotion::kCommon, kIntegers};

// NumPy compares integers exactly. A number beyond the dtype's range is above or below every element, so the
// comparison becomes one between it and 0.
template <class Comparison>
Value compare(Builder& b, Args x) {
  const Value wrapping = Comparison()(x.rounded(0), x.rounded(1));
  if (!x.call().dialect().is_numpy() || !is_integer(x.dtype()) || x.dtype() == DType::kI64) return wrapping;
  for (const std::size_t i : {0U, 1U}) {
    if (!is_number(x.call()[i]) || x.given(i).dtype != DType::kI64) continue;
    const Value number = x.given(i).value;
    const Value zero = b.integer(number.type(), 0);
    const auto [lowest, highest] = range_of(x.dtype());
    const Value beyond = i == 0 ? Comparison()(number, zero) : Comparison()(zero, number);
    return b.select((number >= lowest) & (number <= highest), wrapping, beyond);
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
     [](Builder&, Args x) { return math::has_sign_bit(x[0]); }},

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
     [](Builder&, Args x) { return x[0] >> x[1]; }},
};

}  // namespace

std::span<const PointwiseRow> logic_rows() { return kLogicRows; }

}  // namespace shapejit::ops
