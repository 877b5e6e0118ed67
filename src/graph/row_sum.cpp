#include "graph/row_sum.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

// Follows a reduction's operands back through pointwise operators, and lists each layout on the way once.
class LayoutSearch {
 public:
  LayoutSearch(const Inference& inference, const Fusion& fusion, Sum& sum)
      : inference_(inference), fusion_(fusion), sum_(sum) {}

  // The dimensions of the node run along `axes`, among those of the reduction's operand.
  void visit_arguments(int node, const ops::AxisMap& axes) {
    const ops::Call call = inference_.call(node);
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (!fusion_.is_read(node, i)) continue;
      const ops::AxisMap own =
          ops::operand_axes(*inference_.node(node).op, call, i, inference_.shape(node).size());
      visit(std::get<ops::Ref>(call[i]).node, own.then(axes, call.rank(i)));
    }
  }

  void visit(int node, const ops::AxisMap& axes) {
    const Source source = inference_.source(node, axes);
    if (!varies_in_a_row(source) || std::ranges::count(visited_, source) > 0) return;
    const ops::Operator* op = inference_.node(source.node).op;
    if (op != nullptr && op->pointwise != nullptr && visited_.size() < kMostNodes) {
      visited_.push_back(source);
      visit_arguments(source.node, source.axes);
    } else if (!is_always_in_memory(inference_.owner(source.node))) {
      sum_.may_merge = false;
    }
    const ops::Layout& layout = inference_.layout(source.node);
    const Dims strides = source.axes.strides_along(layout.strides, sum_.alone.extents.size());
    if (std::ranges::count(sum_.alone.inputs, strides, &Access::strides) == 0)
      sum_.alone.inputs.push_back({.dtype = layout.dtype, .strides = strides});
  }

 private:
  static constexpr std::size_t kMostNodes = 64;  // bounds the search's time and depth

  bool varies_in_a_row(const Source& source) const {
    for (std::size_t dim = 0; dim < inference_.shape(source.node).size(); ++dim) {
      if (source.axes[dim] != ops::AxisMap::kNone && sum_.alone.reduced[source.axes[dim]]) return true;
    }
    return false;
  }

  // For a reduction that has a stage to itself. The only windows that own memory are reshapes that copy.
  bool is_always_in_memory(int owner) const {
    return inference_.node(owner).op == nullptr || inference_.window(owner) != nullptr ||
           fusion_.has_sum(owner) || fusion_.folding(owner) != nullptr;
  }

  const Inference& inference_;
  const Fusion& fusion_;
  Sum& sum_;
  std::vector<Source> visited_;
};

}  // namespace

Sum row_sum_of(const Inference& inference, const Fusion& fusion, int node, const ops::AxisMap& axes) {
  const ops::Reduction& reduction = *inference.reduction(node);
  const int operand = std::get<ops::Ref>(inference.node(node).arguments[0]).node;
  const Dims& shape = inference.shape(operand);
  const ops::AxisMap same = ops::AxisMap::shifted(shape, 0);
  Sum sum{
      .node = node, .alone = {.extents = shape, .reduced = reduction.dims}, .axes = axes, .may_merge = true};
  LayoutSearch search(inference, fusion, sum);
  if (reduction.keeps_shape) {
    search.visit_arguments(node, same);
    sum.alone.outputs.push_back(
        {.dtype = inference.layout(node).dtype, .strides = inference.layout(node).strides});
  } else {
    search.visit(operand, same);
  }
  return sum;
}

}  // namespace shapejit::graph
