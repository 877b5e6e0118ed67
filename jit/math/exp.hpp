#pragma once

#include "math/floats.hpp"

// The parts of exp that other functions are made of. None of them clamps its argument.
namespace shapejit::math {

// Past this magnitude exp(x) is 0 or inf. The functions below work up to 1.5 times as far.
inline constexpr ByType<double> kExpLimit{110, 760};

Value exp_in_range(Builder& b, Value x);
// For an argument with more bits than one float has, whose rounding exp would magnify.
Value exp_in_range(Builder& b, Sum x);

// The same with next to no error but the last rounding, so that a result that is a float comes out exactly.
Value precise_exp(Builder& b, Sum x);

// factor * exp(x), with one rounding fewer than the product has. The factor is between 2^-8 and 2.
Value times_exp(Builder& b, Value factor, Sum x);

// expm1(x) / 2^halvings, which stays finite for a little longer. x is above -80, and zero and subnormal x
// lose their sign and last bits.
Value scaled_expm1(Builder& b, Value x, int halvings);

}  // namespace shapejit::math
