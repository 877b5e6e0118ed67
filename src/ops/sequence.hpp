#pragma once

#include <cstdint>
#include <optional>

#include "ops/argument.hpp"
#include "ops/composite.hpp"
#include "ops/dialect.hpp"

namespace shapejit::ops {

// Of a tensor that is made from numbers of this dtype, if the caller names none.
inline DType dtype_made_from(DType numbers, Dialect dialect) {
  return is_floating(numbers) ? dialect.default_float : numbers;
}

// What arange gives: start + i * step, computed in `working`, and cast.
struct Sequence {
  // Throws Error.
  static Sequence between(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype,
                          Dialect dialect = {});

  Scalar at(std::int64_t i) const;
  Ref expand(const Composer& composer) const;

  Scalar start;  // both are floats, or both wrapped into an i64
  Scalar step;
  std::int64_t count = 0;
  DType working = DType::kI64;  // or f64, or u64 if a value is too large for an i64
  DType dtype = DType::kI64;
};

// sequence_like(self, start, step) has the length and the dtype of a vector. Unlike arange, it takes run-time
// scalars, so that one function serves every sequence.
const Operator* sequence_like_operator();

}  // namespace shapejit::ops
