#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/fusion/lowering.hpp"

namespace shapejit::graph {
namespace {

// Follows a reduction's operands back through all that its stage may compute, and lists each layout on the
// way. Its maps lead to the dimensions of the tensor that is reduced.
class LayoutSearch {
 public:
  LayoutSearch(const TypedGraph& graph, int node)
      : graph_(graph), node_(node), reduction_(*graph[node].folding()), shape_(graph.call(node).shape(0)) {}

  Sum run() && {
    const ops::IndexMap identity = ops::IndexMap::identity(shape_);
    const Operand self = graph_.operand(node_, 0, identity);
    Stage& alone = sum_.alone;
    alone.extents.assign(shape_.begin(), shape_.end());
    alone.body = Reduction{reduction_.dims};
    alone.writes.push_back(layout_of(strides_of(self.node, self.map)));
    // Only a row of several dimensions can be walked in several orders.
    if (reduction_.row.size() > 1 && reduction_.keeps_shape) {
      push_operands({node_, identity});
      alone.writes.push_back(layout_of(strides_of(node_, identity)));
    } else if (reduction_.row.size() > 1) {
      waiting_.push_back({self.node, self.map});
    }
    while (!waiting_.empty()) {
      const Place next = std::move(waiting_.back());
      waiting_.pop_back();
      visit(next);
    }
    if (alone.reads.empty()) alone.reads.push_back(alone.writes.front());
    return std::move(sum_);
  }

 private:
  static constexpr std::size_t kMostNodes = 256;  // bounds the search's time

  struct Place {
    int node;
    ops::IndexMap map;
  };

  static Access layout_of(const Dims& strides) { return {.strides = {strides.begin(), strides.end()}}; }

  Dims strides_of(int node, const ops::IndexMap& map) const {
    return map.strides_along(graph_.layout(node).strides, shape_.size());
  }

  void push_operands(const Place& reader) {
    for (const Operand& operand : graph_[reader.node].operands | std::views::reverse)
      waiting_.push_back({operand.node, operand.map.then(reader.map)});
  }

  void visit(const Place& place) {
    const int node = place.node;
    const Dims strides = strides_of(node, place.map);
    if (!varies_in_a_row(strides) || std::ranges::count(visited_, std::pair(node, strides)) > 0) return;
    const bool is_loaded = is_always_loaded(node, place.map);
    std::vector<Access>& layouts = is_loaded ? sum_.alone.reads : sum_.alone.writes;
    const Access layout = layout_of(strides);
    if (std::ranges::count(layouts, layout.strides, &Access::strides) == 0) layouts.push_back(layout);
    if (is_loaded) return;
    visited_.emplace_back(node, strides);
    // Which tables a stage reads depends on the other results, so their strides must have no say.
    if (const auto* gather = graph_[node].as<work::Gather>()) {
      const Dims any = Dims::filled(graph_.shape(gather->table.node).size(), 1);
      if (varies_in_a_row(gather->table.map.then(place.map).strides_along(any, shape_.size())))
        sum_.may_merge = false;
    }
    // A matmul or a reduction gets here only if it has nothing to sum, which is too rare to follow.
    const bool is_idle_sum =
        graph_[node].as<work::Matmul>() != nullptr || graph_[node].as<ops::Reduction>() != nullptr;
    if (visited_.size() > kMostNodes || is_idle_sum) {
      sum_.may_merge = false;
    } else {
      push_operands(place);
    }
  }

  bool varies_in_a_row(const Dims& strides) const {
    for (std::size_t dim = 0; dim < strides.size(); ++dim) {
      if (reduction_.dims[dim] && strides[dim] != 0) return true;
    }
    return false;
  }

  // Whether the node would be loaded, not computed, even if the reduction had a stage to itself.
  bool is_always_loaded(int id, const ops::IndexMap& map) const {
    const TypedNode& node = graph_[id];
    if (const auto* join = node.as<ops::Join>(); join != nullptr && join->pieces.size() > 1)
      return std::ranges::any_of(map.terms(), [&](const ops::IndexMap::Term& term) {
        return std::cmp_equal(term.dim, join->dim) && term.axis != ops::IndexMap::kNoAxis &&
               reduction_.dims[term.axis];
      });
    return graph_.ends_pointwise_work(id);
  }

  const TypedGraph& graph_;
  int node_;
  const ops::Reduction& reduction_;
  const Dims& shape_;
  Sum sum_{.node = node_, .may_merge = true};
  std::vector<Place> waiting_;  // in place of recursion, since the calling thread may have little stack
  std::vector<std::pair<int, Dims>> visited_;
};

}  // namespace

Sum row_sum_of(const TypedGraph& graph, int node) { return LayoutSearch(graph, node).run(); }

}  // namespace shapejit::graph
