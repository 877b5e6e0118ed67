#include "plan/row_order.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "plan/row_blocks.hpp"
#include "plan/row_program.hpp"

namespace shapejit::plan {
namespace {

// With fewer blocks than this, threads could run short of work, so rows are cut if the stage has IR
// instructions enough to hide the further kernels.
constexpr std::int64_t kFewestBlocks = 4;
constexpr std::int64_t kWorkWorthCutting = 1 << 20;

// The program around a Sum must have no say in its order, so these stand in for it.
constexpr UsualWork kWorkOfASum{.instructions = 4, .terms = 1};
constexpr UsualWork kWorkOfANorm{.instructions = 20, .terms = 2};  // or of a softmax

int largest_operand(const Loops& loops) {
  const auto elements_of = [&](const kernels::Operand& operand) {
    std::int64_t elements = 1;
    for (int dim = 0; dim < loops.rank(); ++dim)
      elements *= operand.strides[dim] != 0 ? loops.extents[dim] : 1;
    return elements;
  };
  return static_cast<int>(std::ranges::max_element(loops.operands, {}, elements_of) - loops.operands.begin());
}

Route find_row_route(const Loops& loops, const ops::AxisSet& reduced) {
  Loops row = loops;
  for (int dim = 0; dim < row.rank(); ++dim) row.extents[dim] = reduced[dim] ? row.extents[dim] : 1;
  return find_route(row, largest_operand(loops));
}

RowOrder choose_order(const graph::Stage& stage, UsualWork work, bool may_merge, const x86::Target& target) {
  const Loops uncollapsed = loops_of(stage);
  RowOrder order{find_row_route(uncollapsed, stage.reduced)};
  for (Leg& leg : order.route) leg.merges = leg.merges && may_merge;
  const RowLoops loops = collapse_rows(uncollapsed, order.route);
  order.walk = choose_row_walk(loops, work.instructions, work.terms, target);
  const std::int64_t segments = count_segments(loops, order.walk, target);
  const bool starves_threads = count_blocks(loops, order.walk) < kFewestBlocks && segments >= kFewestBlocks &&
                               loops.points() >= kWorkWorthCutting / work.instructions;
  order.in_chunks = segments > kMostSegments || starves_threads;
  return order;
}

RowOrder order_of(const graph::Sum& sum, const x86::Target& target) {
  const UsualWork work = sum.alone.outputs.empty() ? kWorkOfASum : kWorkOfANorm;
  RowOrder order = choose_order(sum.alone, work, sum.may_merge, target);
  for (Leg& leg : order.route) leg.dim = sum.axes[leg.dim];
  return order;
}

Loops at_least_one(const Loops& loops) { return loops.rank() > 0 ? loops : loops.select(std::array{-1}); }

}  // namespace

RowOrder row_order_of(const graph::Stage& stage, const x86::Target& target) {
  if (!stage.sums.empty()) return order_of(stage.sums.front(), target);
  return choose_order(stage, usual_work_of(stage.program, stage.folds.size()), true, target);
}

std::vector<int> row_sums_out_of_order(const graph::Stage& stage, const x86::Target& target) {
  // One sum along one dimension, which is most stages, meets nothing that could be in its way.
  if (stage.sums.size() == 1 && stage.reduced.count() == 1) return {};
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

Loops loops_of(const graph::Stage& stage) {
  Loops loops{{stage.extents.begin(), stage.extents.end()}};
  for (const graph::Access& input : stage.inputs) loops.add(input, input.strides);
  for (const graph::Access& output : stage.outputs) loops.add(output, output.strides);
  return loops;
}

RowLoops collapse_rows(const Loops& loops, const Route& row) {
  Loops kept = loops;
  for (const Leg& leg : row) kept.extents[leg.dim] = 1;
  RowLoops result{at_least_one(collapse(kept, largest_operand(loops)))};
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
