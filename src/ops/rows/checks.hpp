#pragma once

#include <cstddef>

#include "ops/call.hpp"

// Refusals that several rows share.
namespace shapejit::ops {

// Refuses a literal that `dtype` cannot hold. A run-time scalar is converted as by a cast instead.
void require_fits(const Call& call, std::size_t i, DType dtype);
// The same for every literal number among the arguments.
void numbers_must_fit(const Call& call, DType& dtype);
// The same, but a float dtype takes any number, rounding it to an infinity if need be.
void numbers_must_fit_integers(const Call& call, DType& dtype);

// The first two arguments, unless one is a number.
void dtypes_must_match(const Call& call, DType& dtype);

void require_bool(const Call& call, std::size_t i);

}  // namespace shapejit::ops
