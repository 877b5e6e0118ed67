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

using RowWalk = kernels::Reduction::Walk;

// With fewer blocks than this, threads could run short of work, so rows are cut if the stage has elements
// enough to hide the further kernels. Across rows, each chunk leaves many totals.
constexpr std::int64_t kFewestBlocks = 4;
constexpr std::int64_t kElementsWorthCuttingAlong = 100'000;
constexpr std::int64_t kElementsWorthCuttingAcross = 300'000;

// The program around a Sum must have no say in its order, so this stands in for it.
constexpr UsualWork kWorkOfASum{.instructions = 4, .terms = 1};

// Among the first `count`.
int largest_operand(const Loops& loops, std::size_t count) {
  const auto elements_of = [&](const Strided& operand) {
    std::int64_t elements = operand.is_positions ? 0 : 1;
    for (int dim = 0; dim < loops.rank(); ++dim)
      elements *= operand.strides[dim] != 0 ? loops.extents[dim].value : 1;
    return elements;
  };
  const std::span operands = std::span(loops.operands).first(count);
  return static_cast<int>(std::ranges::max_element(operands, {}, elements_of) - operands.begin());
}

Route find_row_route(const Loops& loops, const graph::Reduction& body, int leader) {
  return find_route(loops, leader, [&](int dim) { return body.axes[dim]; });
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
RowOrder order_of(const graph::Sum& sum, const x86::Target& target) {
  const Loops loops = loops_of(sum.alone);
  const std::size_t inputs = sum.alone.reads.size();
  Route route =
      find_row_route(loops, std::get<graph::Reduction>(sum.alone.body), largest_operand(loops, inputs));
  for (Leg& leg : route) leg.merges = leg.merges && sum.may_merge;
  const RowLoops rows = collapse_rows({loops.extents, {loops.operands[inputs]}}, route);
  for (Leg& leg : route) leg.dim = sum.axes[leg.dim];
  return choose_order(std::move(route), rows, kWorkOfASum, target);
}

Loops at_least_one(const Loops& loops) {
  return loops.rank() > 0 ? loops : loops.select(std::array{Loops::kUnit});
}

}  // namespace

RowOrder row_order_of(const graph::Stage& stage, const graph::Reduction& body, const Loops& loops,
                      const x86::Target& target) {
  if (!stage.sums.empty()) return order_of(stage.sums.front(), target);
  const Route route = find_row_route(loops, body, largest_operand(loops, loops.operands.size()));
  return choose_order(route, collapse_rows(loops, route), usual_work_of(stage.program, body.folds.size()),
                      target);
}

std::vector<int> sums_out_of_order(const graph::Stage& stage, const graph::Reduction& body,
                                   const x86::Target& target) {
  // One sum along one dimension, which is most stages, meets nothing that could be in its way.
  if (stage.sums.size() == 1 && body.axes.count() == 1) return {};
  const Loops loops = loops_of(stage);
  std::optional<RowOrder> followed;
  std::vector<int> nodes;
  for (const graph::Sum& sum : stage.sums) {
    const RowOrder order = order_of(sum, target);
    if (!followed && can_follow(loops, order.route)) followed = order;
    if (order != followed) nodes.push_back(sum.node);
  }
  return nodes;
}

RowLoops collapse_rows(const Loops& loops, const Route& row) {
  const auto is_kept = [&](int dim) { return std::ranges::count(row, dim, &Leg::dim) == 0; };
  RowLoops result{
      at_least_one(follow(loops, find_route(loops, largest_operand(loops, loops.operands.size()), is_kept)))};
  result.kept = result.rank();
  const Loops inner = at_least_one(follow(loops, row));
  result.extents.insert(result.extents.end(), inner.extents.begin(), inner.extents.end());
  for (std::size_t i = 0; i < inner.operands.size(); ++i) {
    Strided& operand = result.operands[i];
    operand.strides.insert(operand.strides.end(), inner.operands[i].strides.begin(),
                           inner.operands[i].strides.end());
    operand.offset =
        operand.offset + inner.operands[i].offset.giving(inner.operands[i].offset - loops.operands[i].offset);
  }
  return result;
}

}  // namespace shapejit::plan
