// Gathers the checks on run-time scalars, with a program for those that are computed from others.
#include "graph/inference.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

// The value of every node that is a run-time scalar. What no output needs is dropped with the dead code.
std::vector<ops::TypedValue> lower_scalars(ir::Builder& builder, const TypedGraph& graph,
                                           std::vector<int>& inputs) {
  std::vector<ops::TypedValue> values(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.graph().nodes()[id];
    if (node.op == nullptr && graph.graph().inputs()[id].is_scalar) {
      values[id] = ops::typed(builder.input(graph.layout(id).dtype), graph.layout(id).dtype);
      inputs.push_back(id);
    } else if (node.op != nullptr && ops::gives_scalar(*node.op, node.arguments)) {
      std::vector<ops::TypedValue> operands;
      for (const Operand& operand : graph[id].operands) operands.push_back(values[operand.node]);
      values[id] = graph.lower(builder, id, operands);
    }
  }
  return values;
}

}  // namespace

NumberChecks number_checks_of(const TypedGraph& graph) {
  NumberChecks result{.checks = graph.number_checks(), .nodes = graph.checked_nodes()};
  const auto input_count = static_cast<int>(graph.graph().inputs().size());
  std::vector<ops::Ref*> computed;
  for (ops::NumberCheck& check : result.checks) {
    for (ops::Argument& number : check.numbers) {
      auto* ref = std::get_if<ops::Ref>(&number);
      if (ref != nullptr && ref->node >= input_count) computed.push_back(ref);
    }
  }
  if (computed.empty()) return result;

  ir::Builder builder(ir::Features{});
  const std::vector<ops::TypedValue> values = lower_scalars(builder, graph, result.inputs);
  for (int next = input_count; ops::Ref * ref : computed) {
    builder.output(values[ref->node].value, values[ref->node].dtype);
    ref->node = next++;
  }
  result.computed = builder.finish();
  return result;
}

}  // namespace shapejit::graph
