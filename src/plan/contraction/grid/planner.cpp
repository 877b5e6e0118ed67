#include "plan/contraction/grid/planner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "ir/dtypes.hpp"
#include "plan/contraction/grid/launch.hpp"
#include "plan/contraction/orientation.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;

// Whether a batch of matrix products would leave something to be desired: its sum is in pieces, or it goes
// through some operand's lines a few elements at a time.
bool is_awkward(const Gemm& gemm) {
  const auto strides_across = [&](int operand) {
    const auto [rows, columns] = Gemm::dims_of(operand);
    const Strided& each = gemm.loops.operands[operand];
    const auto is_near = [&](int dim) {
      return gemm.extent(dim) > 1 && each.strides[dim] != 0 &&
             std::abs(each.strides[dim]) < kernels::kLineBytes;
    };
    return !is_near(rows) && !is_near(columns) &&
           std::ranges::any_of(dims_between(0, gemm.loops.rank()), is_near);
  };
  const auto loops_beside = [&](int factor) {
    return std::ranges::any_of(dims_between(0, gemm.loops.rank()), [&](int dim) {
      return (dim == kBatch || dim >= gemm.dims) && gemm.extent(dim) > 1 &&
             gemm.loops.operands[factor].strides[dim] == 0;
    });
  };
  return gemm.summed_items() > 1 || strides_across(Gemm::kA) || strides_across(Gemm::kB) ||
         strides_across(gemm.output) || (loops_beside(Gemm::kA) && loops_beside(Gemm::kB));
}

std::string explain_grid(const Contraction& work, const Cells& cells, const Launch& launch) {
  const std::span extents(work.loops.extents);
  const auto [batch, m, n] = cells.tiling.dims;
  std::string text = fmt::format(
      "{}, collapsed to [{}], over [{}]\ntiles span batch={}, M={} and N={}; threads divide {} cells of up "
      "to {}\n",
      work.fold ? "pooling" : "contraction", fmt::join(extents.first(work.kept), ", "),
      fmt::join(extents.subspan(work.kept), ", "), work.extent(batch), work.extent(m), work.extent(n),
      launch.bindings.outer_extents, fmt::join(cells.extents, "x"));
  if (std::ranges::any_of(work.windows, [&](const ir::Window& window) { return work.clips(window); }))
    text += "terms that are padding are left out\n";
  for (const int factor : {Gemm::kA, Gemm::kB})
    text += cells.tiling.packs[factor] ? fmt::format("{} is packed\n", "AB"[factor]) : "";
  if (launch.scratch_bytes > 0)
    text += fmt::format("scratch: {} bytes for each thread\n", launch.scratch_bytes);
  if (getenv("GRID_SHOW"))
    text += fmt::format(
        "TUNE dims {} tile {} lane_items {} slides {} reloads {} packs {} cell {} order {} loops {} also {} "
        "cycles {:.0f} of {:.0f}\n",
        cells.tiling.dims, cells.tiling.tile_extents(), cells.tiling.tile.lane_items,
        cells.tiling.tile.slides, cells.tiling.tile.reloads_b, cells.tiling.packs, cells.extents,
        std::array<int, 3>{cells.order[0], cells.order[1], cells.order[2]}, cells.loops, cells.also_packed,
        cells.tiling.cycles / 1000, cells.cycles / 1000);  // TUNE
  return text;
}

}  // namespace

bool runs_as_grid(const graph::Stage& product, const Machine& machine) {
  const graph::Access& a = product.reads[Gemm::kA];
  const graph::Access& b = product.reads[Gemm::kB];
  if (!a.windows.empty() || a.format.holds_filters || b.format.holds_filters) return true;
  // With three dimensions of the result and one sum, it is a batch of matrix products whatever its strides.
  const auto is_long = [](std::int64_t extent) { return extent > 1; };
  const graph::Stage& alone = product.sums.empty() ? product : product.sums.front().alone;
  if (std::ranges::count_if(alone.extents, is_long) <= kK || a.format.is_packed() || b.format.is_packed() ||
      !is_floating(alone.reads[Gemm::kA].dtype))
    return false;
  if (getenv("GRID_FORCE")) return atoi(getenv("GRID_FORCE"));  // TUNE
  const Loops loops = loops_of(alone);
  if (std::ranges::none_of(find_gemms(alone, loops), is_awkward)) return false;
  const Contraction contraction = find_contractions(alone, loops).front();
  return choose_cells(contraction, machine).tiling.cycles <
         1.2 * tile_in_order(alone, loops, machine).cycles();
}

StagePlan plan_grid(const graph::Stage& stage, const Loops& loops, const Context& context) {
  constexpr double kCyclesPerNanosecond = 3;
  const Machine& machine = context.machine;
  StagePlan plan;
  for (const Contraction& part : find_contractions(stage, loops)) {
    const Cells cells = choose_cells(part, machine);
    plan.steps.push_back({launch_grid(part, cells, stage.program, machine)});
    Launch& launch = plan.steps.back().launch;
    launch.nanoseconds = cells.cycles / kCyclesPerNanosecond;
    if (!context.explains) continue;
    if (plan.strategy.empty())
      plan.strategy = fmt::format("grid of {} tiles", fmt::join(cells.tiling.tile_extents(), "x"));
    plan.explanation += explain_grid(part, cells, launch);
  }
  return plan;
}

}  // namespace shapejit::plan
