#pragma once

#include "ir/builder.hpp"

// The lesser or greater of two values.
namespace shapejit::ops {

// NaN in either gives NaN, and -0 is below +0.
ir::Value minimum(ir::Builder& b, ir::Value x, ir::Value y);
ir::Value maximum(ir::Builder& b, ir::Value x, ir::Value y);

// NaN in either gives NaN, and a tie gives x.
ir::Value at_most(ir::Builder& b, ir::Value x, ir::Value bound);
ir::Value at_least(ir::Builder& b, ir::Value x, ir::Value bound);

// For bounds that are known not to be NaN.
inline ir::Value clamp_between(ir::Builder& b, ir::Value x, ir::Term low, ir::Term high) {
  return b.min(high, b.max(low, x));
}

}  // namespace shapejit::ops
