#pragma once

#include <cstddef>
#include <string>

#include "ops/call.hpp"

// Refusals that several operators share. Most say which numbers fit the dtype that an operator works in.
namespace shapejit::ops {

// The NumberRule that a number must be within the range of an integer dtype.
std::string out_of_range(const Scalar& number, const Scalar& other, DType dtype);

// Whether ATen's refusals hold for argument `i` in full. If not, only a number that would wrap is refused:
// one beyond a float's range becomes an infinity, and a bound beyond an integer's range saturates.
bool is_held_to_aten(const Call& call, std::size_t i);

// Each of these does nothing if argument `i` is not a number.

// As in ATen, which lets a negative integer wrap into an unsigned dtype.
void require_fits(const Call& call, std::size_t i, DType dtype);
// For an integer dtype, with no such exception.
void require_in_range(const Call& call, std::size_t i, DType dtype);
// Of a number that becomes an element: as the first, but as the second under NumPy's rules.
void require_storable(const Call& call, std::size_t i, DType dtype);
enum class Bound : bool { kLower, kUpper };
void require_bound(const Call& call, std::size_t i, DType dtype, Bound bound);

// Refuses any number among the arguments that `dtype` cannot hold.
void numbers_must_fit(const Call& call, DType& dtype);
// The same, but a float dtype takes any number, rounding it to an infinity if need be.
void numbers_must_fit_integers(const Call& call, DType& dtype);

// Refuses first two arguments that are tensors of different dtypes.
void dtypes_must_match(const Call& call, DType& dtype);

}  // namespace shapejit::ops
