// A reduction over all pairs of points has one long row, which blocks cannot divide. Where a matmul or
// another reduction would have to store that row, it is reduced in two steps: its outermost dimension comes
// last.
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "graph/rewrite/rewrite.hpp"

namespace shapejit::graph {
namespace {

// Elements. The order of a sum rests on them, so they do not follow the caches.
constexpr std::int64_t kLongestWholeRow = 1 << 18;
constexpr std::int64_t kShortestInnerRow = 32;

// The dimension that a reduction should take last, if it should nest.
std::optional<int> outer_dimension(const TypedGraph& graph, int id) {
  const ops::Reduction* reduction = graph[id].folding();
  if (reduction == nullptr || graph.op(id).reduction()->parts != ops::ReductionRow::Parts::kUnrollOrNest ||
      reduction->length() <= kLongestWholeRow)
    return std::nullopt;
  const ops::Layout& self = graph.call(id).layout(0);
  // A batch of a few would leave parts that are still too long.
  std::optional<int> best;
  for (int dim = 0; dim < std::ssize(self.shape); ++dim) {
    const bool suits = reduction->dims[dim] && self.shape[dim] >= kShortestInnerRow &&
                       reduction->length() / self.shape[dim] >= kShortestInnerRow;
    if (suits && (!best || self.strides[dim] > self.strides[*best])) best = dim;
  }
  return best;
}

// For each node, whether a stored sum of its size feeds it.
std::vector<bool> find_fed_by_sums(const TypedGraph& graph) {
  std::vector<bool> is_fed(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const ops::Reduction* reduction = graph[id].folding();
    is_fed[id] = graph[id].product() != nullptr || (reduction != nullptr && !is_short_reduction(graph, id));
    for (const Operand& operand : graph[id].operands)
      is_fed[id] = is_fed[id] || (is_fed[operand.node] && graph.elements(operand.node) >= graph.elements(id));
  }
  return is_fed;
}

ops::Ref add_nested(GraphBuilder& builder, Node node, const ops::Reduction& reduction, int outer) {
  const ops::Schema& schema = node.op->schema;
  ops::IntList inner_dims;
  for (int dim = 0; dim < static_cast<int>(kMaxRank); ++dim) {
    if (reduction.dims[dim] && dim != outer) inner_dims.push_back(dim);
  }
  std::vector<ops::KeywordArgument> keywords{{"keepdim", Scalar(true)}};
  if (const std::optional<std::size_t> dtype = schema.find("dtype"))
    keywords.push_back({"dtype", node.arguments[*dtype]});
  node.arguments[0] =
      builder.apply(schema.name, std::array<ops::Argument, 2>{node.arguments[0], inner_dims}, keywords);
  return builder.add(std::move(node));
}

}  // namespace

void nest_long_reductions(TypedGraph& graph, const Request& /*request*/) {
  std::vector<bool> is_fed;
  const auto nests = [&](int id) {
    if (!outer_dimension(graph, id)) return false;
    if (is_fed.empty()) is_fed = find_fed_by_sums(graph);
    return static_cast<bool>(is_fed[graph[id].operands[0].node]);
  };
  if (!graph.has_any(nests)) return;
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    if (!nests(id)) return builder.add(std::move(node));
    return add_nested(builder, std::move(node), *graph[id].folding(), outer_dimension(graph, id).value());
  });
}

}  // namespace shapejit::graph
