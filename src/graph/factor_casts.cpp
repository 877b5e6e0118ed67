#include "graph/factor_casts.hpp"

#include <array>
#include <utility>
#include <vector>

#include "ops/operator.hpp"

namespace shapejit::graph {
namespace {

// The arguments of a node that need such a cast.
std::vector<std::size_t> factors_to_cast(const Inference& inference, int node) {
  std::vector<std::size_t> factors;
  const ops::Operator* op = inference.node(node).op;
  if (op == nullptr || op->matmul() == nullptr) return factors;
  const ops::Contraction& parts = inference.contraction(node);
  for (const std::size_t factor : parts.factors) {
    if (inference.call(node).dtype(factor) != parts.factor_dtype) factors.push_back(factor);
  }
  return factors;
}

}  // namespace

std::optional<Graph> with_factors_cast(const Inference& inference) {
  const Graph& graph = inference.graph();
  const auto count = static_cast<int>(graph.nodes().size());
  int first = 0;
  while (first < count && factors_to_cast(inference, first).empty()) ++first;
  if (first == count) return std::nullopt;

  GraphBuilder builder;
  std::vector<ops::Argument> values(count);  // of the old nodes, then of the casts
  for (int id = 0; id < count; ++id) {
    Node node = inference.node(id);
    for (const std::size_t factor : factors_to_cast(inference, id)) {
      int& source = std::get<ops::Ref>(node.arguments[factor]).node;
      const std::array<ops::Argument, 2> cast{values[source], inference.contraction(id).factor_dtype};
      source = static_cast<int>(values.size());
      values.emplace_back(builder.apply("to", cast));
    }
    values[id] = node.op != nullptr ? builder.repeat(node, values)
                                    : builder.input(graph.inputs()[id].name, graph.inputs()[id].is_scalar);
  }
  std::vector<ops::Argument> outputs;
  for (const ops::Ref output : graph.outputs()) outputs.push_back(values[output.node]);
  return std::move(builder).finish(outputs).in_dialect(graph.dialect());
}

}  // namespace shapejit::graph
