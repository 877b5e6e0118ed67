// Points can meet in one element only if they differ along no dimension that the write moves with. Those
// other dimensions keep their order and stay in one thread. The rest are free.
#include "plan/scatter/planner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "plan/elementwise/planner.hpp"
#include "plan/elementwise/walk.hpp"
#include "plan/gathers.hpp"

namespace shapejit::plan {
namespace {

using kernels::Elementwise;

// Of the part of a row that a thread writes. Less would have threads share lines, and fetch few at a time.
constexpr std::int64_t kLeastStripBytes = 256;
// Each strip walks all the indices anew, so rows are cut into few.
constexpr std::int64_t kMostStripsOfARow = 8;

bool is_free(const Loops& loops, int dim) { return loops.operands.back().strides[dim] != 0; }

// Whether one index serves a whole run of the dimension, so that vectors can move it.
bool moves_whole_vectors(const Loops& loops, const ir::Program& program, int dim) {
  if (!moves_by_rows(loops, loops.operands.back(), dim)) return false;
  return is_one_value_along(loops, dim, program, program.outputs.back().value);
}

// In the memory order of the reads, as far as that is allowed.
Loops order_scatter(const Loops& given, const ir::Program& program) {
  const auto distance = [&](int dim) {
    std::int64_t bytes = 0;
    for (const Strided& operand : given.operands) bytes += std::abs(operand.strides[dim]);
    return moves_whole_vectors(given, program, dim) ? -1 : bytes;
  };
  std::vector<int> dims = dims_between(0, given.rank());
  std::erase_if(dims, [&](int dim) { return given.extents[dim] == 1; });
  std::vector<int> ordered = dims;
  std::erase_if(ordered, [&](int dim) { return is_free(given, dim); });
  std::ranges::sort(dims, {}, [&](int dim) { return std::pair(-distance(dim), dim); });
  Route route;
  for (auto next = ordered.begin(); const int dim : dims) {
    route.push_back({.dim = is_free(given, dim) ? dim : *next++, .merges = !route.empty()});
    route.back().merges = route.back().merges && can_follow(given, route);
  }
  return route.empty() ? given.select(std::array{Loops::kUnit}) : follow(given, route);
}

// The free dimension along which the write moves farthest, or kUnit.
int dim_to_divide(const Loops& loops) {
  const std::vector<Amount>& strides = loops.operands.back().strides;
  const auto farthest =
      std::ranges::max_element(strides, {}, [](std::int64_t stride) { return std::abs(stride); });
  return *farthest != 0 ? static_cast<int>(farthest - strides.begin()) : Loops::kUnit;
}

}  // namespace

StagePlan plan_body(const graph::Stage& stage, graph::Scatter body, const Loops& given,
                    const Context& context) {
  const Loops loops = order_scatter(given, stage.program);
  const double nanoseconds = estimate_pointwise(loops, stage.program, context.machine);
  const int divided = nanoseconds < kMinParallelNanoseconds ? Loops::kUnit : dim_to_divide(loops);

  LaunchBuilder builder(1, divided == Loops::kUnit);
  builder.launch.nanoseconds = nanoseconds;
  Elementwise kernel{
      .target = context.machine.target,
      .program = stage.program,
      .store = body.adds ? Elementwise::Store::kAddedWhereDisplaced : Elementwise::Store::kDisplaced};
  for (const Amount extent : loops.extents) kernel.extents.push_back(builder.extent(extent));
  for (int slot = 0; const Strided& operand : loops.operands)
    kernel.operands.push_back(builder.describe(operand, slot++, loops.rank()));
  if (divided != Loops::kUnit) {
    const Loops outer = loops.select(std::array{divided});
    builder.set_loops(outer, 1);
    for (const Strided& operand : outer.operands) builder.bind(operand);
    kernel.extents[divided] = Strips::kCount;
    const std::int64_t extent = outer.extents[0];
    const std::int64_t least =
        kernels::divide_up(kLeastStripBytes, std::abs(outer.operands.back().strides[0]));
    const std::int64_t wanted = divided == 0 ? 1 : extent / kMostStripsOfARow;
    builder.launch.work = Strips{extent, kernels::round_up(std::max<std::int64_t>(wanted, 1), least)};
  }
  builder.add(with_walk(std::move(kernel)));

  StagePlan plan(std::move(builder.launch));
  if (context.explains) {
    plan.strategy = moves_whole_vectors(loops, stage.program, loops.rank() - 1) ? "scatter, by rows"
                                                                                : "scatter, by elements";
    plan.explanation = fmt::format("scatter, collapsed to [{}]\n{}\n", fmt::join(loops.extents, ", "),
                                   divided == Loops::kUnit ? "one kernel on the calling thread"
                                                           : fmt::format("threads divide loop {}", divided));
  }
  return plan;
}

}  // namespace shapejit::plan
