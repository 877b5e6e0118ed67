#pragma once

#include <cstddef>
#include <string>

#include "ops/call.hpp"

// Which numbers an operator takes, given the dtype that it works in.
namespace shapejit::ops {

// The answer of a NumberRule: empty if the number fits, and otherwise the complaint.
std::string unless_it_fits(bool fits, DType dtype);

// Whether ATen's refusals hold for argument `i` in full. If not, only a number that would wrap is refused:
// one beyond a float's range becomes an infinity, and a bound beyond an integer's range saturates.
bool is_held_to_aten(const Call& call, std::size_t i);

// Each of these does nothing if argument `i` is not a number.

// As in ATen, which lets a negative integer wrap into u8.
void require_fits(const Call& call, std::size_t i, DType dtype);
// For an integer dtype, with no such exception.
void require_in_range(const Call& call, std::size_t i, DType dtype);
void require_lower_bound(const Call& call, std::size_t i, DType dtype);
void require_upper_bound(const Call& call, std::size_t i, DType dtype);

}  // namespace shapejit::ops
