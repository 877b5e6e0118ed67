// Rounding to integers, and the divisions that round.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "math/integers.hpp"
#include "math/math.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

using ir::Rounding;

template <Rounding kRounding>
Value round_to_integer(Builder& b, Args x) {
  return x.is_float() ? b.round(x[0], kRounding) : x[0];
}

Value round_to_decimals(Builder& b, Args x) {
  const std::int64_t decimals = x.call().integer(1);
  if (decimals == 0) return round_to_integer<Rounding::kNearestEven>(b, x);
  const double power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  if (decimals < 0) {
    const Value multiples = b.round(x[0] / power);
    return b.select(b.abs(x[0]) < INFINITY, b.select(multiples == 0, multiples, multiples * power), x[0]);
  }
  // If scaling overflows, the number is too large to have digits at that place, and stays as it is.
  const Value scaled = x[0] * power;
  return b.select(b.abs(scaled) < INFINITY, b.round(scaled) / power, x[0]);
}

// Whether integers are divided by a number, or by a tensor that stays the same through long runs of the
// dividend's memory. Kernels then prepare each divisor only once.
bool has_shared_integer_divisor(Args x) {
  constexpr std::int64_t kLongRun = 256;
  const Layout& dividend = x.call().layout(0);
  const Dims& divisors = x.call().shape(1);
  if (x.is_float() || dividend.shape.empty() || divisors.size() > dividend.shape.size()) return false;
  const std::size_t first = dividend.shape.size() - divisors.size();
  std::int64_t run = INT64_MAX;  // the least stride along which the divisor changes
  for (std::size_t dim = 0; dim < divisors.size(); ++dim) {
    if (divisors[dim] > 1) run = std::min(run, std::abs(dividend.strides[first + dim]));
  }
  return run >= kLongRun;
}

Value shared_quotient(Builder& b, Args x, Rounding rounding) {
  return math::divide_by_shared(b, x[0], x[1], x.dtype(), rounding);
}

Value shared_remainder(Builder& b, Args x, Rounding rounding) {
  return b.select(x[1] == 0, 0, x[0] - (shared_quotient(b, x, rounding) * x[1]));
}

Value plain_quotient(Builder& b, Value x, Value y, DType dtype) {
  return is_floating(dtype) ? x / y : math::divide_integers(b, x, y, dtype);
}

// With the sign of x, as in C.
Value truncated_remainder(Builder& b, Value x, Value y, DType dtype) {
  return is_floating(dtype) ? math::fmod(b, x, y)
                            : b.select(y == 0, 0, x - (plain_quotient(b, x, y, dtype) * y));
}

// Whether the truncated quotient lies above the floor.
Value truncates_upward(Value remainder, Value y, DType dtype) {
  if (is_unsigned(dtype)) return y.builder().mask(false);
  return (remainder != 0) & ((remainder < 0) ^ (y < 0));
}

Value remainder_as_in_c(Builder& b, Args x) {
  if (has_shared_integer_divisor(x)) return shared_remainder(b, x, Rounding::kTowardZero);
  return truncated_remainder(b, x.rounded(0), x.rounded(1), x.dtype());
}

Value floored_remainder(Builder& b, Args x) {
  if (has_shared_integer_divisor(x)) return shared_remainder(b, x, Rounding::kDown);
  const Value divisor = x.rounded(1);
  const Value remainder = truncated_remainder(b, x.rounded(0), divisor, x.dtype());
  return b.select(truncates_upward(remainder, divisor, x.dtype()), remainder + divisor, remainder);
}

// ATen floors a quotient by a single number without rounding that to f16 or bf16.
Value divisor_of_quotient(Args x) {
  return x.call().rank(1) == 0 && !x.call().dialect().is_numpy() ? x[1] : x.rounded(1);
}

Value floored_quotient(Builder& b, Args x) {
  if (has_shared_integer_divisor(x)) return shared_quotient(b, x, Rounding::kDown);
  const Value dividend = x.rounded(0);
  const Value divisor = divisor_of_quotient(x);
  const Value quotient = plain_quotient(b, dividend, divisor, x.dtype());
  const Value remainder = truncated_remainder(b, dividend, divisor, x.dtype());
  const Value too_high = truncates_upward(remainder, divisor, x.dtype());
  if (!x.is_float()) return b.select(too_high, quotient - 1, quotient);
  // floor(x / y) can be one too high, since x / y is rounded. (x - remainder) / y is very near an integer.
  const Value truncated = (dividend - remainder) / divisor;
  const Value nearly = b.select(too_high, truncated - 1, truncated);
  const Value below = b.round(nearly, Rounding::kDown);
  const Value floored = b.select(nearly - below > 0.5, below + 1, below);
  return b.select(divisor == 0, quotient, b.copysign(floored, quotient));
}

constexpr std::string_view kRoundingModes[] = {"trunc", "floor"};

Value divide_by_mode(Builder& b, Args x) {
  if (x.has(2) && x.text(2) == "floor") return floored_quotient(b, x);
  if (has_shared_integer_divisor(x)) return shared_quotient(b, x, Rounding::kTowardZero);
  const Value quotient = plain_quotient(b, x[0], x[1], x.dtype());
  return x.has(2) && x.is_float() ? b.round(quotient, Rounding::kTowardZero) : quotient;
}

void true_division_gives_float(const Call& call, DType& dtype) {
  if (!call.has(2) && !is_floating(dtype)) dtype = call.dialect().default_float;
}

constexpr PointwiseRow kRoundingRows[] = {
    {"floor(Tensor self) -> Tensor", "Rounds down.", kNumeric.stepping(), round_to_integer<Rounding::kDown>},
    {"ceil(Tensor self) -> Tensor", "Rounds up.", kNumeric.stepping(), round_to_integer<Rounding::kUp>},
    {"trunc(Tensor self) -> Tensor", "Rounds towards zero.", kNumeric.stepping(),
     round_to_integer<Rounding::kTowardZero>},
    {"round(Tensor self) -> Tensor", "Rounds to the nearest integer, ties to even.", kNumeric.stepping(),
     round_to_integer<Rounding::kNearestEven>},
    {"round.decimals(Tensor self, *, int decimals) -> Tensor",
     "With `decimals`, rounds a float to that many decimal places.", kFloatOnly.stepping(),
     round_to_decimals},
    {"frac(Tensor self) -> Tensor", "`self - trunc(self)`.", kFloatOnly.stepping(),
     [](Builder& b, Args x) { return x[0] - b.round(x[0], Rounding::kTowardZero); }},
    {"div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor\n"
     "div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor",
     R"(With `rounding_mode` "trunc" or "floor", the quotient is rounded that way, and integers stay integers.)",
     kNumeric.stepping(), divide_by_mode, true_division_gives_float, kRoundingModes},
    {"floor_divide(Tensor self, Tensor other) -> Tensor\n"
     "floor_divide.Scalar(Tensor self, Scalar other) -> Tensor",
     "`self // other`, as in Python. An integer divided by zero gives 0.", kNumeric.stepping(),
     floored_quotient},
    {"remainder.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "remainder.Scalar(Tensor self, Scalar other) -> Tensor\n"
     "remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
     "`self % other`, with the sign of `other`. An integer modulo zero gives 0.", kNumeric.stepping(),
     floored_remainder},
    {"fmod.Tensor(Tensor self, Tensor other) -> Tensor\n"
     "fmod.Scalar(Tensor self, Scalar other) -> Tensor",
     "The exact remainder with the sign of `self`. An integer modulo zero gives 0.", kNumeric.stepping(),
     remainder_as_in_c},
};

}  // namespace

std::span<const PointwiseRow> rounding_rows() { return kRoundingRows; }

}  // namespace shapejit::ops
