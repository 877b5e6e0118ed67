// A reshape that merges dimensions ends a stage, as the one at the end of group_norm does. After an operator
// on whole rows, the pointwise work that follows moves ahead of it, and so joins that operator's stage.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "graph/rewrite/rewrite.hpp"

namespace shapejit::graph {
namespace {

// Whether each dimension of `whole` is a run of those of `parts`. Any view of it can then be split so.
bool splits_into(const Dims& whole, const Dims& parts) {
  std::int64_t reached = 1;
  std::int64_t wanted = 1;
  const auto* part = parts.begin();
  return std::ranges::all_of(whole, [&](std::int64_t extent) {
    for (wanted *= extent; reached < wanted && part != parts.end(); ++part) reached *= *part;
    return reached == wanted;
  });
}

bool merges_rows(const TypedGraph& graph, int id) {
  if (!graph[id].is(work::View::kMerge) || graph.elements(id) == 0) return false;
  const int self = graph.self_of(id);
  const ops::Reduction* rows = graph[self].folding();
  return rows != nullptr && rows->keeps_shape && splits_into(graph.shape(id), graph.shape(self));
}

// For each node that is to be computed ahead of such a reshape, and for that itself: the reshape's operand.
std::map<int, int> find_early_nodes(const TypedGraph& graph) {
  std::map<int, int> rows_of;
  for (int id = 0; id < graph.size(); ++id) {
    if (merges_rows(graph, id)) rows_of[id] = graph.self_of(id);
    if (graph[id].as<work::Pointwise>() == nullptr || graph.op(id).pointwise()->weight_is_per_channel)
      continue;
    for (const ops::Argument& argument : graph.call(id).arguments()) {
      const auto* ref = std::get_if<ops::Ref>(&argument);
      if (ref != nullptr && rows_of.contains(ref->node) && graph.shape(ref->node) == graph.shape(id))
        rows_of.emplace(id, rows_of[ref->node]);
    }
  }
  return rows_of;
}

ops::Ref view_as(GraphBuilder& builder, std::string_view view, ops::Ref x, const Dims& shape) {
  return builder.apply(view, std::array<ops::Argument, 2>{x, ops::IntList(shape.begin(), shape.end())});
}

}  // namespace

void delay_reshapes_of_rows(TypedGraph& graph, const Request& /*request*/) {
  if (!graph.has_any([&](int id) { return merges_rows(graph, id); })) return;
  const std::map<int, int> rows_of = find_early_nodes(graph);
  std::map<int, ops::Ref> unmerged;  // in the new graph
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    if (!rows_of.contains(id)) return builder.add(std::move(node));
    if (graph[id].is(work::View::kMerge)) {
      unmerged[id] = std::get<ops::Ref>(node.arguments[0]);
      return builder.add(std::move(node));
    }
    const Dims& parts = graph.shape(rows_of.at(id));
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      auto* const ref = std::get_if<ops::Ref>(&node.arguments[i]);
      if (ref == nullptr || graph.call(id).rank(i) == 0) continue;  // which promotes in its own way
      const int old = std::get<ops::Ref>(graph.call(id)[i]).node;
      const bool is_unmerged = unmerged.contains(old) && graph.shape(rows_of.at(old)) == parts &&
                               graph.shape(old) == graph.shape(id);
      *ref = is_unmerged ? unmerged[old]
                         : view_as(builder, "reshape",
                                   view_as(builder, "broadcast_to", *ref, graph.shape(id)), parts);
    }
    unmerged[id] = builder.add(std::move(node));
    return view_as(builder, "reshape", unmerged[id], graph.shape(id));
  });
}

}  // namespace shapejit::graph
