#pragma once

#include "ir/builder.hpp"

// Division and powers of integers, as IR. Arguments have the compute type of `dtype`, and lie in its range.
namespace shapejit::math {

// x / y, truncated. The quotient wraps, and is 0 for a y of 0.
ir::Value divide_integers(ir::Builder& b, ir::Value x, ir::Value y, DType dtype);

// x / y for a y that many values of x share: once a loop has hoisted the work on y alone, a multiplication
// and a shift remain. `rounding` is down or toward zero. The quotient wraps, and is 0 for a y of 0.
ir::Value divide_by_shared(ir::Builder& b, ir::Value x, ir::Value y, DType dtype, ir::Rounding rounding);

// It wraps. A negative power truncates to 0, unless the base is 1 or -1.
ir::Value integer_power(ir::Builder& b, ir::Value base, ir::Value exponent, DType dtype);

}  // namespace shapejit::math
