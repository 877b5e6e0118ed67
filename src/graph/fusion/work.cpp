#include "graph/fusion/work.hpp"

#include <algorithm>

#include "graph/costs.hpp"

namespace shapejit::graph {

// Without recursion, since the calling thread may have little stack.
const Work& WorkEstimates::of(int node) {
  if (known_.empty()) count_readers();
  for (std::vector<int> waiting{node}; !waiting.empty();) {
    const int next = waiting.back();
    if (known_[next]) {
      waiting.pop_back();
      continue;
    }
    for (const Operand& operand : graph_[next].operands) {
      if (is_computed_with(next, operand) && !known_[operand.node]) waiting.push_back(operand.node);
    }
    if (waiting.back() == next) known_[next] = add_up(next);
  }
  return known_[node].value();
}

void WorkEstimates::count_readers() {
  known_.resize(graph_.size());
  readers_.resize(graph_.size());
  for (int id = 0; id < graph_.size(); ++id) {
    const TypedNode& node = graph_[id];
    if (node.is(work::View::kRearrangement)) continue;
    const std::size_t count = node.as<work::Unrolled>() != nullptr ? 1 : node.operands.size();
    for (std::size_t i = 0; i < count; ++i) ++readers_[node.operands[i].node];
    if (const auto* gather = node.as<work::Gather>()) ++readers_[gather->table.node];
    if (const work::Matmul* product = node.product())
      for (const Operand& factor : product->factors) ++readers_[factor.node];
  }
}

// An operand that is broadcast, or read in several places, has a choice of its own, so it counts as a load.
bool WorkEstimates::is_computed_with(int node, const Operand& operand) const {
  if (graph_.ends_pointwise_work(operand.node)) return false;
  if (graph_.elements(operand.node) < graph_.elements(node) && graph_[node].as<ops::Join>() == nullptr)
    return false;
  return readers_[operand.node] <= 1 || graph_[node].as<work::Unrolled>() != nullptr ||
         operand.map == ops::IndexMap::identity(graph_.shape(node));
}

double WorkEstimates::own_instructions(int node) const {
  constexpr double kGatherOfRows = 2;
  constexpr double kGatherOfElements = 24;
  if (const auto* gather = graph_[node].as<work::Gather>()) {
    const bool takes_rows =
        std::ranges::all_of(gather->places.indices, [&](const ops::Indexing::Index& index) {
          return graph_.elements(index.tensor.node) < graph_.elements(node);
        });
    return takes_rows ? kGatherOfRows : kGatherOfElements;
  }
  if (graph_[node].as<work::Pointwise>() == nullptr && graph_[node].as<work::Unrolled>() == nullptr) return 0;
  ir::Builder builder(features_);
  ops::SmallVector<ops::TypedValue, 4> operands;
  for (const Operand& operand : graph_[node].operands)
    operands.push_back(
        ops::typed(builder.input(graph_.loaded_dtype(operand.node)), graph_.layout(operand.node).dtype));
  const ir::Value result = graph_.lower(builder, node, operands).unnarrowed;
  builder.output(result, ir::storage_type(result.type()));
  return instructions_in(builder.finish());
}

Work WorkEstimates::add_up(int node) const {
  Work total{.instructions = own_instructions(node)};
  const auto* join = graph_[node].as<ops::Join>();
  const auto elements = static_cast<double>(std::max<std::int64_t>(graph_.elements(node), 1));
  if (join != nullptr) total.joints = static_cast<double>(join->pieces.size()) - 1;
  for (const Operand& operand : graph_[node].operands) {
    const double ratio = static_cast<double>(graph_.elements(operand.node)) / elements;
    const double part = 1.0 / std::max(1, readers_[operand.node]);
    const double weight = join != nullptr ? ratio : 1;
    if (is_computed_with(node, operand)) {
      const Work& inner = known_[operand.node].value();
      total.instructions += weight * part * inner.instructions;
      total.bytes += weight * part * inner.bytes;
      total.joints += part * inner.joints;
      total.sums += part * inner.sums;
      continue;
    }
    total.instructions += weight * ir::bits_of(ir::compute_type(graph_.layout(operand.node).dtype)) / 32;
    if (graph_[operand.node].is_sum() && ratio == 1) {
      total.sums += part;
    } else if (!graph_.is_positions(operand.node)) {
      total.bytes += part * std::min(ratio, 1.0) * size_of(graph_.loaded_dtype(operand.node));
    }
  }
  return total;
}

}  // namespace shapejit::graph
