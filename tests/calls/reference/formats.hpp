#pragma once

#include <cstddef>

#include "calls/reference/array.hpp"

// The number formats, from their definitions.
namespace shapejit::test {

struct FloatFormat {
  int precision;     // significant bits, the leading one included
  int max_exponent;  // of the largest finite value; the smallest normal one has 1 - max_exponent

  Real epsilon() const;   // the spacing above 1
  Real smallest() const;  // subnormal
  Real largest() const;
};

FloatFormat float_format(DType dtype);
bool is_unsigned_integer(DType dtype);
Real lowest_of(DType dtype);
Real highest_of(DType dtype);

// f16 and bf16 compute in f32.
DType compute_type(DType dtype);

// A value of any integer dtype. A plain cast to Wide would call a slow routine.
inline Wide as_wide(Real value) {
  return value < 0 ? Wide{static_cast<std::int64_t>(value)} : Wide{static_cast<std::uint64_t>(value)};
}

// The integer of the dtype with the same low bits. For bool, whether it is not 0.
Real wrap(Wide value, DType dtype);

// A cast: to floats it rounds to nearest even, from floats to integers it truncates and saturates, and
// between integers it wraps.
Real convert(Real value, DType from, DType to);

// The bytes of one element, at any alignment. A bool that is neither 0 nor 1 is read as the byte it is.
Real decode(const std::byte* bytes, DType dtype);
void encode(Real value, DType dtype, std::byte* bytes);

}  // namespace shapejit::test
