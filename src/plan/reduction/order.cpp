#include "plan/reduction/order.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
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

// Along interleaved rows a scan scatters as much as it gathers, which costs more than idle lanes do.
constexpr std::int64_t kFewestRowsToScanAcross = 3;

// Elements. A row that may end early mostly does so before another thread could start.
constexpr std::int64_t kLongestRowDecidedAlone = 1 << 23;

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

bool starves_threads(const RowLoops& loops, RowWalk walk, const x86::Target& target) {
  return count_blocks(loops, walk) < kFewestBlocks && count_segments(loops, walk, target) >= kFewestBlocks &&
         loops.points() >=
             (walk == RowWalk::kAlong ? kElementsWorthCuttingAlong : kElementsWorthCuttingAcross);
}

RowOrder choose_order(Route route, const RowLoops& loops, UsualWork work, const x86::Target& target) {
  const RowWalk walk = choose_row_walk(loops, work.instructions, work.terms, target);
  return {std::move(route), walk,
          count_segments(loops, walk, target) > kMostSegments || starves_threads(loops, walk, target)};
}

// It keeps close to a sum's, so that the two can share a stage.
RowOrder order_of_scan(ir::Op scan, RowOrder order, const RowLoops& rows, const x86::Target& target) {
  const std::vector<Amount>& strides = rows.operands.front().strides;
  const int across = vector_dim_of(rows, RowWalk::kAcross);
  const bool are_interleaved = strides[across] != 0 && std::abs(strides[across]) < std::abs(strides.back());
  if (are_interleaved && rows.extents[across] >= kFewestRowsToScanAcross) order.walk = RowWalk::kAcross;
  // Chunks are scanned twice, and a chunk's own product may overflow where the row's does not.
  order.in_chunks = scan == ir::Op::kRunningSum && starves_threads(rows, order.walk, target);
  return order;
}

// The operand's own layout decides the walk, so that sums which feed each other agree on it.
RowOrder order_of(const graph::Sum& sum, const x86::Target& target) {
  const Loops loops = loops_of(sum.alone);
  const std::size_t inputs = sum.alone.reads.size();
  Route route =
      find_row_route(loops, std::get<graph::Reduction>(sum.alone.body), largest_operand(loops, inputs));
  for (Leg& leg : route) leg.merges = leg.merges && sum.may_merge;
  if (sum.scan) route.front().backwards = false;
  const RowLoops rows = collapse_rows({loops.extents, {loops.operands[inputs]}}, route);
  for (Leg& leg : route) leg.dim = sum.axes[leg.dim];
  const RowOrder order = choose_order(std::move(route), rows, kWorkOfASum, target);
  return sum.scan ? order_of_scan(*sum.scan, order, rows, target) : order;
}

// As `any` of bools does at the first that is set.
bool may_end_early(const graph::Stage& stage, const graph::Reduction& body) {
  return (body.folds == std::vector{ir::Op::kMax} || body.folds == std::vector{ir::Op::kMin}) &&
         std::ranges::all_of(stage.reads,
                             [](const graph::Access& read) { return read.dtype == DType::kBool; });
}

Loops at_least_one(const Loops& loops) {
  return loops.rank() > 0 ? loops : loops.select(std::array{Loops::kUnit});
}

}  // namespace

RowOrder row_order_of(const graph::Stage& stage, const graph::Reduction& body, const Loops& loops,
                      const x86::Target& target) {
  if (!stage.sums.empty()) return order_of(stage.sums.front(), target);
  const Route route = find_row_route(loops, body, largest_operand(loops, loops.operands.size()));
  const RowLoops rows = collapse_rows(loops, route);
  RowOrder order = choose_order(route, rows, usual_work_of(stage.program, body.folds.size()), target);
  if (order.walk == RowWalk::kAlong && rows.row_length() <= kLongestRowDecidedAlone &&
      may_end_early(stage, body))
    order.in_chunks = false;
  return order;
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
