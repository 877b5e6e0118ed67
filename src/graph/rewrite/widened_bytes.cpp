// In to(a, i32) @ to(b, i32), factors of 8 bits are multiplied as they are, which gives the same sums.
#include <algorithm>

#include "graph/rewrite/rewrite.hpp"
#include "ir/dtypes.hpp"

namespace shapejit::graph {

void multiply_widened_bytes(TypedGraph& graph, const Request& /*request*/) {
  const auto is_widened = [&](const Operand& factor) {
    return graph.operator_name(factor.node) == "to" && graph.layout(factor.node).dtype == DType::kI32 &&
           graph[factor.node].operands.size() == 1 &&
           is_byte(graph.layout(graph[factor.node].operands[0].node).dtype);
  };
  for (int id = 0; id < graph.size(); ++id) {
    auto* matmul = std::get_if<work::Matmul>(&graph[id].work);
    if (matmul == nullptr || !std::ranges::all_of(matmul->factors, is_widened)) continue;
    for (Operand& factor : matmul->factors) {
      const Operand& bytes = graph[factor.node].operands[0];
      factor = {bytes.node, factor.argument, bytes.map.then(factor.map)};
    }
  }
}

}  // namespace shapejit::graph
