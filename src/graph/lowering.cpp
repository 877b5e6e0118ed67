#include "graph/lowering.hpp"

#include <optional>

#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {

ops::TypedValue lower_node(ir::Builder& builder, const Inference& inference, const Fusion& fusion, int node,
                           std::span<ops::TypedValue> arguments, const ops::TypedValue& sum,
                           const ops::FoldRow& fold_row) {
  const ops::Operator& op = *inference.node(node).op;
  const ops::Call call = inference.call(node);
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (const Scalar* number = call.number(i)) arguments[i] = ops::constant(builder, *number);
  }
  if (const ops::Reduction* reduction = inference.reduction(node)) {
    return ops::lower_reduction(*op.reduction(), {&builder, call, arguments, inference.layout(node).dtype,
                                                  reduction->length(), fold_row});
  }
  if (op.matmul() == nullptr)
    return ops::lower_pointwise(builder, op, call, arguments, inference.working_dtype(node));

  const ops::Contraction& parts = inference.contraction(node);
  const auto term = [&](const ops::TypedValue& value, std::optional<std::size_t> scale) -> ops::ScaledTerm {
    if (!scale) return {.value = value};
    // A literal or an input is known not to be zero by now; what is computed from them is not.
    const auto* ref = std::get_if<ops::Ref>(&call[*scale]);
    return {value, arguments[*scale], ref != nullptr && inference.node(ref->node).op != nullptr};
  };
  return ops::lower_matmul(builder, fusion.has_sum(node) ? term(sum, parts.alpha) : ops::ScaledTerm{},
                           parts.addend && fusion.has_addend(node)
                               ? term(arguments[*parts.addend], parts.beta)
                               : ops::ScaledTerm{},
                           inference.layout(node).dtype);
}

}  // namespace shapejit::graph
