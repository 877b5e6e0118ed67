#include "plan/contraction/grid/planner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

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
  constexpr std::int64_t kAmple = 192;  // of an extent, so that loops around it cost little
  const bool has_little_reuse =
      std::min(gemm.extent(kM), gemm.extent(kN)) < kAmple && loops_beside(Gemm::kA) && loops_beside(Gemm::kB);
  return (gemm.summed_items() > 1 && gemm.extent(kK) < kAmple) || has_little_reuse ||
         strides_across(Gemm::kA) || strides_across(Gemm::kB) || strides_across(gemm.output);
}

// The estimate for matrix products misses what awkward memory costs. But they have dot products, matrices
// across the lanes, and chunks of a long sum for threads to share, all of which a grid lacks.
bool is_better_as_grid(const Cells& cells, const TiledGemm& matrices) {
  constexpr double kFewestCells = 8;
  // The grid's estimate, over the other.
  constexpr double kMostUsually = 1.5;
  constexpr double kMostWithIdleThreads = 0.6;
  const double enough_cells = matrices.gemm.items() == 1 ? kPiecesOfLongWork / 2.0 : kFewestCells;
  const bool starves_threads = matrices.tiling.chunks > 1 && cells.count < enough_cells;
  return cells.tiling.cycles < (starves_threads ? kMostWithIdleThreads : kMostUsually) * matrices.cycles();
}

std::string explain_grid(const Summation& work, const Cells& cells, const Launch& launch) {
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
    text += cells.tiling.packs[factor]
                ? fmt::format("{} is {}packed\n", "AB"[factor],
                              work.prologues[factor] != nullptr ? "computed while it is " : "")
                : "";
  if (launch.scratch_bytes > 0)
    text += fmt::format("scratch: {} bytes for each thread\n", launch.scratch_bytes);
  return text;
}

}  // namespace

std::optional<GridOrder> grid_order_of(const graph::Stage& product, const Machine& machine) {
  const formats::Format& a = product.reads[Gemm::kA].format;
  const formats::Format& b = product.reads[Gemm::kB].format;
  if (!product.reads[Gemm::kA].windows.empty() || a.holds_filters || b.holds_filters) return GridOrder();
  const graph::Stage& alone = product.sums.empty() ? product : product.sums.front().alone;
  const auto is_long = [](std::int64_t extent) { return extent > 1; };
  const bool is_one_matrix = std::ranges::count_if(alone.extents, is_long) <= 3;
  if (is_one_matrix || a.is_packed() || b.is_packed() || !is_floating(alone.reads[Gemm::kA].dtype))
    return std::nullopt;
  const Loops loops = loops_of(alone);
  if (!std::ranges::all_of(find_gemms(alone, loops), is_awkward)) return std::nullopt;

  const auto cells_led_by = [&](int factor) {
    return choose_cells(find_summations(alone, loops, factor).front(), machine);
  };
  const Cells by_a = cells_led_by(Gemm::kA);
  const Cells by_b = std::get<graph::Product>(alone.body).summed_axes > 1 ? cells_led_by(Gemm::kB) : by_a;
  const int leader = by_b.cycles < by_a.cycles ? Gemm::kB : Gemm::kA;
  if (!is_better_as_grid(leader == Gemm::kA ? by_a : by_b, tile_in_order(alone, loops, machine)))
    return std::nullopt;
  return GridOrder{leader};
}

bool prologues_pay(const graph::Stage& product, GridOrder order, const Machine& machine) {
  constexpr double kCyclesToStoreALine = 12;
  const std::vector<Summation> fused = find_summations(product, loops_of(product), order.leader);
  if (fused.size() != 1) return false;
  const graph::Stage& alone = product.sums.front().alone;
  const Summation stored = find_summations(alone, loops_of(alone), order.leader).front();
  Box whole;
  for (const Amount extent : stored.loops.extents) whole.push_back(extent);
  double storing = 0;
  for (const int factor : {Gemm::kA, Gemm::kB}) {
    const graph::Prologue* prologue = fused.front().prologues[factor];
    if (prologue == nullptr) continue;
    storing += Footprints(stored).of(factor, whole).lines *
               (kCyclesToStoreALine + graph::instructions_in(prologue->program) / 2);
  }
  return choose_cells(fused.front(), machine).cycles < choose_cells(stored, machine).cycles + storing;
}

StagePlan plan_grid(const graph::Stage& stage, const Loops& loops, GridOrder order, const Context& context) {
  constexpr double kCyclesPerNanosecond = 3;
  const Machine& machine = context.machine;
  StagePlan plan;
  for (const Summation& part : find_summations(stage, loops, order.leader)) {
    const Summation steady = part.steadied();
    const Cells cells = choose_cells(steady, machine);
    plan.steps.push_back({launch_grid(part, steady, cells, stage.program, machine)});
    Launch& launch = plan.steps.back().launch;
    launch.nanoseconds = cells.cycles / kCyclesPerNanosecond * part.results() / steady.results();
    if (!context.explains) continue;
    if (plan.strategy.empty())
      plan.strategy = fmt::format("grid of {} tiles", fmt::join(cells.tiling.tile_extents(), "x"));
    plan.explanation += explain_grid(part, cells, launch);
  }
  if (plan.steps.empty()) throw std::logic_error("a prologue cannot follow the order of a grid's sum");
  return plan;
}

}  // namespace shapejit::plan
