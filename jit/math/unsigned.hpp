#pragma once

#include "ir/builder.hpp"

// The IR's integers are signed. These read all 32 or 64 bits of one as an unsigned number.
namespace shapejit::math {

// Signed lanes order the results as the unsigned arguments are ordered. It is its own inverse.
inline ir::Value flip_top_bit(ir::Value x) { return x ^ ir::sign_bit_of(x.type()); }

// To an i64, or correctly rounded to a float. To its own type or a narrower integer, it wraps.
ir::Value convert_unsigned(ir::Builder& b, ir::Value x, ir::Type type);

// From a float. It truncates and saturates, and NaN gives 0.
ir::Value saturate_to_unsigned(ir::Builder& b, ir::Value x, ir::Type type);

// Clears the `lost` low bits of an integer, and sets the next one if any was set. That keeps the fact that
// bits were lost, so a later rounding to fewer bits is still correct.
inline ir::Value round_to_odd(ir::Value bits, std::int64_t lost) {
  return (bits | ((bits & lost) + lost)) & ~lost;
}

}  // namespace shapejit::math
