#include "plan/reduction/order.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "plan/reduction/blocks.hpp"
#include "plan/reduction/program.hpp"

namespace shapejit::plan {
namespace {

using RowWalk = kernels::Rows::Walk;

// With fewer blocks than this, threads could run short of work, so rows are cut if the stage has elements
// enough to hide the further kernels. Across rows, each chunk leaves many totals.
constexpr std::int64_t kFewestBlocks = 4;
constexpr std::int64_t kElementsWorthCuttingAlong = 100'000;
constexpr std::int64_t kElementsWorthCuttingAcross = 300'000;

// The program around a Sum must have no say in its order, so this stands in for it.
constexpr UsualWork kWorkOfASum{.instructions = 4, .terms = 1};

// Among the first `count`.
int largest_operand(const Loops& loops, std::size_t count) {
  const auto elements_of = [&](const kernels::Operand& operand) {
    std::int64_t elements = 1;
    for (int dim = 0; dim < loops.rank(); ++dim)
      elements *= operand.strides[dim] != 0 ? loops.extents[dim] : 1;
    return elements;
  };
  const std::span operands = std::span(loops.operands).first(count);
  return static_cast<int>(std::ranges::max_element(operands, {}, elements_of) - operands.begin());
}

Route find_row_route(Loops loops, const ops::AxisSet& reduced, int leader) {
  for (int dim = 0; dim < loops.rank(); ++dim) loops.extents[dim] = reduced[dim] ? loops.extents[dim] : 1;
  return find_route(loops, leader);
}

RowOrder choose_order(Route route, const RowLoops& loops, UsualWork work, const x86::Target& target) {
  const RowWalk walk = choose_row_walk(loops, work.instructions, work.terms, target);
  const std::int64_t segments = count_segments(loops, walk, target);
  const bool starves_threads =
      count_blocks(loops, walk) < kFewestBlocks && segments >= kFewestBlocks &&
      loops.points() >= (walk == RowWalk::kAlong ? kElementsWorthCuttingAlong : kElementsWorthCuttingAcross);
  return {std::move(route), walk, segments > kMostSegments || starves_threads};
}

// The operand's own layout decides the walk, so that sums which feed each other agree on it.
RowOrder order_of(const parts::Sum& sum, const x86::Target& target) {
  const Loops loops = loops_of(sum.alone);
  const std::size_t inputs = sum.alone.inputs.size();
  Route route = find_row_route(loops, sum.alone.reduced, largest_operand(loops, inputs));
  for (Leg& leg : route) leg.merges = leg.merges && sum.may_merge;
  const RowLoops rows = collapse_rows({loops.extents, {loops.operands[inputs]}}, route);
  for (Leg& leg : route) leg.dim = sum.axes[leg.dim];
  return choose_order(std::move(route), rows, kWorkOfASum, target);
}

Loops at_least_one(const Loops& loops) { return loops.rank() > 0 ? loops : loops.select(std::array{-1}); }

}  // namespace

RowOrder row_order_of(const parts::Stage& stage, const x86::Target& target) {
  if (!stage.sums.empty()) return order_of(stage.sums.front(), target);
  const Loops loops = loops_of(stage);
  const Route route = find_row_route(loops, stage.reduced, largest_operand(loops, loops.operands.size()));
  return choose_order(route, collapse_rows(loops, route), usual_work_of(stage.program, stage.folds.size()),
                      target);
}

std::vector<int> row_sums_out_of_order(const parts::Stage& stage, const x86::Target& target) {
  // One sum along one dimension, which is most stages, meets nothing that could be in its way.
  if (stage.sums.size() == 1 && stage.reduced.count() == 1) return {};
  const Loops loops = loops_of(stage);
  std::optional<RowOrder> followed;
  std::vector<int> nodes;
  for (const parts::Sum& sum : stage.sums) {
    const RowOrder order = order_of(sum, target);
    if (!followed && can_follow(loops, order.route)) followed = order;
    if (order != followed) nodes.push_back(sum.node);
  }
  return nodes;
}

Loops loops_of(const parts::Stage& stage) {
  Loops loops{{stage.extents.begin(), stage.extents.end()}};
  for (const parts::Access& input : stage.inputs) loops.add(input, input.strides);
  for (const parts::Access& output : stage.outputs) loops.add(output, output.strides);
  return loops;
}

RowLoops collapse_rows(const Loops& loops, const Route& row) {
  Loops kept = loops;
  for (const Leg& leg : row) kept.extents[leg.dim] = 1;
  RowLoops result{at_least_one(collapse(kept, largest_operand(loops, loops.operands.size())))};
  result.kept = result.rank();
  const Loops inner = at_least_one(follow(loops, row));
  result.extents.insert(result.extents.end(), inner.extents.begin(), inner.extents.end());
  for (std::size_t i = 0; i < inner.operands.size(); ++i) {
    kernels::Operand& operand = result.operands[i];
    operand.strides.insert(operand.strides.end(), inner.operands[i].strides.begin(),
                           inner.operands[i].strides.end());
    operand.offset += inner.operands[i].offset - loops.operands[i].offset;
  }
  return result;
}

}  // namespace shapejit::plan
