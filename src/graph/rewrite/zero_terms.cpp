// Drops a term of beta * addend + alpha * sum that is scaled by zero or sums nothing, so that it is not read.
#include <algorithm>
#include <utility>

#include "graph/rewrite/rewrite.hpp"

namespace shapejit::graph {
namespace {

bool is_zero_scale(const ops::Call& call, std::optional<std::size_t> scale, const Request& request) {
  if (!scale) return false;
  if (const Scalar* number = call.number(*scale)) return !number->to<bool>();
  return std::ranges::count(request.zero_scales, std::get<ops::Ref>(call[*scale]).node) > 0;
}

}  // namespace

void drop_zero_terms(TypedGraph& graph, const Request& request) {
  for (int id = 0; id < graph.size(); ++id) {
    auto* matmul = std::get_if<work::Matmul>(&graph[id].work);
    if (matmul == nullptr) continue;
    const ops::Contraction& parts = matmul->parts;
    const bool drops_addend = is_zero_scale(graph.call(id), parts.beta, request);
    const bool drops_sum =
        is_zero_scale(graph.call(id), parts.alpha, request) || std::ranges::count(parts.sum_extents, 0) > 0;
    if (drops_sum) matmul->factors.clear();
    if (!drops_sum && !drops_addend) continue;
    for (const Operand& operand : std::exchange(graph[id].operands, {})) {
      const bool is_dropped = operand.argument == parts.alpha ? drops_sum : drops_addend;
      if (!is_dropped) graph[id].operands.push_back(operand);
    }
  }
}

}  // namespace shapejit::graph
