// NumPy multiplies matrices of different dtypes, and a product needs one. So such factors are cast first.
#include <array>
#include <utility>

#include "graph/rewrite/rewrite.hpp"

namespace shapejit::graph {

void cast_factors(TypedGraph& graph, const Request& /*request*/) {
  const auto needs_cast = [&](int id, std::size_t side) {
    const work::Matmul* matmul = graph[id].product();
    return matmul != nullptr && side < matmul->factors.size() &&
           !matmul->parts.takes(graph.layout(matmul->factors[side].node).dtype);
  };
  if (!graph.has_any([&](int id) { return needs_cast(id, 0) || needs_cast(id, 1); })) return;
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    for (const std::size_t side : {0, 1}) {
      if (!needs_cast(id, side)) continue;
      const ops::Contraction& parts = graph[id].product()->parts;
      ops::Argument& factor = node.arguments[parts.factors[side]];
      factor = builder.apply("to", std::array<ops::Argument, 2>{factor, parts.factor_dtype});
    }
    return builder.add(std::move(node));
  });
}

}  // namespace shapejit::graph
