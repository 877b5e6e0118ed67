#pragma once

#include "math/floats.hpp"

// The parts of exp that other functions are made of. None of them clamps its argument.
namespace shapejit::math {

// Past this magnitude exp(x) is 0 or inf.
inline constexpr ByType<double> kExpLimit{110, 760};

// Where to clamp from below; the functions here work to 1.4 times as far. Intel processors spend 150 cycles
// on a result that underflows unless it does so by far, and a masked softmax is full of exp(-inf).
inline double exp_floor(const Builder& b, Value x) {
  constexpr ByType<double> kForScale{-400, -3000};
  constexpr ByType<double> kForMultiply{-120, -800};
  return (b.features().exponent_ops ? kForScale : kForMultiply).of(x);
}

Value exp_in_range(Builder& b, Value x);
// For an argument with more bits than one float has, whose rounding exp would magnify.
Value exp_in_range(Builder& b, Sum x);

// The same with next to no error but the last rounding, so that a result that is a float comes out exactly.
Value precise_exp(Builder& b, Sum x);

// An exponential to 3 or 4 ULP, as two factors that the caller can fold into its own arithmetic. The result
// must be normal, or the very first value that overflows.
struct QuickExp {
  Value power;
  Value series;
};

QuickExp quick_exp_of_minus(Builder& b, Value x);
QuickExp quick_exp_of_minus(Builder& b, Sum x);
QuickExp quick_exp2_of_product(Builder& b, Value x, Value y);
// exp(-x^2 / 2), whose power is exactly 0 where that is 2 to the minus bias.
QuickExp quick_gaussian(Builder& b, Value x);

// factor * exp(x), with one rounding fewer than the product has. The factor is between 2^-8 and 2.
Value times_exp(Builder& b, Value factor, Sum x);

// expm1(x) / 2^halvings, which stays finite for a little longer. x is above -80, and zero and subnormal x
// lose their sign and last bits.
Value scaled_expm1(Builder& b, Value x, int halvings);

}  // namespace shapejit::math
