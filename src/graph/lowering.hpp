#pragma once

#include <span>

#include "graph/fusion.hpp"
#include "graph/inference.hpp"
#include "ir/builder.hpp"
#include "ops/cast.hpp"

namespace shapejit::graph {

// The value of a pointwise node, of a reduction, or of a matmul whose product is `sum`. `arguments` has a
// place for each parameter, and holds the tensors that are read point by point.
ops::TypedValue lower_node(ir::Builder& builder, const Inference& inference, const Fusion& fusion, int node,
                           std::span<ops::TypedValue> arguments, const ops::TypedValue& sum,
                           const ops::FoldRow& fold_row = {});

}  // namespace shapejit::graph
