#pragma once

#include "math/floats.hpp"

// The parts of log that other functions are made of.
namespace shapejit::math {

// log|x|, with enough extra bits to multiply by anything whose exp is finite. `low` may be 2^-9 of `high`.
struct PreciseLog {
  Sum sum;      // NaN where the logarithm is infinite
  Value rough;  // within 4%, and right for 0 and inf too
};

// It takes x decomposed with this lowest mantissa.
double lowest_for_precise_log(const Builder& b);
PreciseLog precise_log(Builder& b, Decomposed x);

// log(u + lost), where rounding u lost numerator / denominator of its value.
Value corrected_log(Builder& b, Value u, Value numerator, Value denominator);

// log1p(y) for y in [0, 1].
Value log1p_of_fraction(Builder& b, Value y);

}  // namespace shapejit::math
