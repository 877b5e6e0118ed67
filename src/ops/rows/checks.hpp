#pragma once

#include <cstddef>

#include "ops/call.hpp"
#include "ops/number_rules.hpp"

// Refusals that several rows share.
namespace shapejit::ops {

// Refuses any number among the arguments that `dtype` cannot hold.
void numbers_must_fit(const Call& call, DType& dtype);
// The same, but a float dtype takes any number, rounding it to an infinity if need be.
void numbers_must_fit_integers(const Call& call, DType& dtype);

// The first two arguments, unless one is a number.
void dtypes_must_match(const Call& call, DType& dtype);

void require_bool(const Call& call, std::size_t i);

}  // namespace shapejit::ops
