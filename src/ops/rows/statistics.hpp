#pragma once

#include "ir/builder.hpp"
#include "ops/reduction.hpp"

// Statistics that neither overflow, underflow nor cancel on the way to their result.
namespace shapejit::ops {

ir::Value row_mean(ir::Builder& b, const RowArgs& x);
ir::Value row_variance(ir::Builder& b, const RowArgs& x);
ir::Value row_layer_norm(ir::Builder& b, const RowArgs& x);
ir::Value row_rms_norm(ir::Builder& b, const RowArgs& x);

}  // namespace shapejit::ops
