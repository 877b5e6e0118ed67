#include "graph/row_sum.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

// How a reduction sees a node: `axes` takes the node's dimensions to those of the window that it lies behind,
// or else to those of the reduction's operand.
struct Sight {
  ops::AxisMap axes;
  const ops::Window* window = nullptr;
  const Sight* of_window = nullptr;
};

// Follows a reduction's operands back through all that its stage may compute, and lists each layout on the
// way.
class LayoutSearch {
 public:
  LayoutSearch(const Inference& inference, const Fusion& fusion, Sum& sum)
      : inference_(inference), fusion_(fusion), sum_(sum), alone_(sum.alone) {}

  std::vector<std::int64_t> strides_of(int node, const Sight& sight) const {
    Dims strides = inference_.layout(node).strides;
    const Sight* each = &sight;
    for (; each->window != nullptr; each = each->of_window) {
      const Dims sliced = each->axes.strides_along(strides, each->window->sliced.size());
      strides = each->window->apply({sliced, 0})
                    ->strides;  // NOLINT(bugprone-unchecked-optional-access): it merges nothing
    }
    return to_vector(each->axes.strides_along(strides, alone_.extents.size()));
  }

  void visit_arguments(int node, const Sight& sight) {
    const ops::Call call = inference_.call(node);
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (!fusion_.is_read(node, i)) continue;
      const ops::AxisMap axes =
          ops::operand_axes(*inference_.node(node).op, call, i, inference_.shape(node).size());
      visit(std::get<ops::Ref>(call[i]).node,
            {axes.then(sight.axes, call.rank(i)), sight.window, sight.of_window});
    }
  }

  void visit(int viewed, Sight sight) {
    const auto [node, axes] = inference_.source(viewed, sight.axes);
    sight.axes = axes;
    const std::vector<std::int64_t> strides = strides_of(node, sight);
    if (!varies_in_a_row(strides) || std::ranges::count(visited_, std::pair(node, strides)) > 0) return;
    const bool is_loaded = is_always_loaded(node, sight);
    std::vector<Access>& layouts = is_loaded ? alone_.reads : alone_.writes;
    if (std::ranges::count(layouts, strides, &Access::strides) == 0) layouts.push_back({.strides = strides});
    if (is_loaded) return;
    visited_.emplace_back(node, strides);
    if (visited_.size() > kMostNodes || !visit_sources(node, sight)) sum_.may_merge = false;
  }

 private:
  static constexpr std::size_t kMostNodes = 256;  // bounds the search's time and depth

  bool varies_in_a_row(const std::vector<std::int64_t>& strides) const {
    for (std::size_t dim = 0; dim < strides.size(); ++dim) {
      if (std::get<Reduction>(alone_.body).axes[dim] && strides[dim] != 0) return true;
    }
    return false;
  }

  // By a reduction that has a stage to itself.
  bool is_always_loaded(int node, const Sight& sight) const {
    if (const ops::Window* window = inference_.window(node))
      return inference_.owner(node) == node || window->merges();
    if (const ops::Join* join = inference_.join(node); join != nullptr && join->pieces.size() > 1)
      return sight.window != nullptr || std::get<Reduction>(alone_.body).axes[sight.axes[join->dim]];
    return inference_.node(node).op == nullptr || fusion_.has_sum(node) || fusion_.folding(node) != nullptr;
  }

  // False for the rare rest, such as a matmul with nothing to sum.
  bool visit_sources(int node, const Sight& sight) {
    const auto visit_behind = [&](int source, const ops::Window& window) {
      visit(source, {ops::AxisMap::shifted(inference_.shape(source), 0), &window, &sight});
    };
    if (const ops::Window* window = inference_.window(node)) {
      visit_behind(std::get<ops::Ref>(inference_.node(node).arguments[0]).node, *window);
    } else if (const ops::Join* join = inference_.join(node)) {
      const ops::Window whole{inference_.shape(node), inference_.shape(node)};
      for (const ops::Join::Piece& piece : join->pieces) visit_behind(piece.node, whole);
    } else if (inference_.node(node).op->pointwise() != nullptr) {
      visit_arguments(node, sight);
    } else {
      return false;
    }
    return true;
  }

  const Inference& inference_;
  const Fusion& fusion_;
  Sum& sum_;
  Stage& alone_;
  std::vector<std::pair<int, std::vector<std::int64_t>>> visited_;
};

}  // namespace

Sum row_sum_of(const Inference& inference, const Fusion& fusion, int node, const ops::AxisMap& axes) {
  const ops::Reduction& reduction = *inference.reduction(node);
  const int operand = std::get<ops::Ref>(inference.node(node).arguments[0]).node;
  const Dims& shape = inference.shape(operand);
  const Sight whole{ops::AxisMap::shifted(shape, 0)};
  Sum sum{.node = node,
          .alone = {.extents = to_vector(shape), .body = Reduction{reduction.dims}},
          .axes = axes,
          .may_merge = true};
  LayoutSearch search(inference, fusion, sum);
  sum.alone.writes.push_back({.strides = search.strides_of(operand, whole)});
  if (reduction.row.size() > 1 && reduction.keeps_shape) {
    search.visit_arguments(node, whole);
    sum.alone.writes.push_back({.strides = search.strides_of(node, whole)});
  } else if (reduction.row.size() > 1) {
    search.visit(operand, whole);
  }
  if (sum.alone.reads.empty()) sum.alone.reads.push_back(sum.alone.writes.front());
  return sum;
}

}  // namespace shapejit::graph
