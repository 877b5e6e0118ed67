#include "graph/number_checks.hpp"

#include <array>

#include "graph/inference.hpp"
#include "ir/builder.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

// The value of every node that is a run-time scalar. What no output needs is dropped with the dead code.
std::vector<ops::TypedValue> lower_scalars(ir::Builder& builder, const Inference& inference,
                                           std::vector<int>& inputs) {
  std::vector<ops::TypedValue> values(inference.graph().nodes().size());
  for (int id = 0; id < std::ssize(values); ++id) {
    const Node& node = inference.node(id);
    if (node.op == nullptr && inference.graph().inputs()[id].is_scalar) {
      const DType dtype = inference.layout(id).dtype;
      values[id] = ops::typed(builder.input(dtype), dtype);
      inputs.push_back(id);
    }
    if (node.op == nullptr || !ops::gives_scalar(*node.op, node.arguments)) continue;
    const ops::Call call = inference.call(id);
    std::array<ops::TypedValue, ops::kMaxParameters> arguments;
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (const auto* ref = std::get_if<ops::Ref>(&call[i])) arguments[i] = values[ref->node];
      if (const Scalar* number = call.number(i)) arguments[i] = ops::constant(builder, *number);
    }
    values[id] = ops::lower_pointwise(builder, *node.op, call, arguments, inference.working_dtype(id));
  }
  return values;
}

}  // namespace

NumberChecks number_checks_of(const Inference& inference) {
  NumberChecks result{.checks = inference.number_checks()};
  const auto input_count = static_cast<int>(inference.graph().inputs().size());
  std::vector<ops::Ref*> computed;
  for (ops::NumberCheck& check : result.checks) {
    for (ops::Argument& number : check.numbers) {
      auto* ref = std::get_if<ops::Ref>(&number);
      if (ref != nullptr && ref->node >= input_count) computed.push_back(ref);
    }
  }
  if (computed.empty()) return result;

  ir::Builder builder(ir::Features{});
  const std::vector<ops::TypedValue> values = lower_scalars(builder, inference, result.inputs);
  for (int next = input_count; ops::Ref * ref : computed) {
    builder.output(values[ref->node].value, values[ref->node].dtype);
    ref->node = next++;
  }
  result.computed = builder.finish();
  return result;
}

}  // namespace shapejit::graph
