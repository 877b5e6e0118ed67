#include "plan/contraction/grid/planner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

#include "ir/dtypes.hpp"
#include "plan/contraction/grid/launch.hpp"
#include "plan/contraction/orientation.hpp"
#include "plan/estimates.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;

// Whether it goes through some operand's lines a few elements at a time.
bool strides_across_lines(const Gemm& gemm) {
  return std::ranges::any_of(std::array{Gemm::kA, Gemm::kB, gemm.output}, [&](int operand) {
    const auto is_near = [&](int dim) {
      const std::int64_t stride = gemm.loops.operands[operand].strides[dim];
      return gemm.extent(dim) > 1 && stride != 0 && std::abs(stride) < kernels::kLineBytes;
    };
    const auto [rows, columns] = Gemm::dims_of(operand);
    return !is_near(rows) && !is_near(columns) &&
           std::ranges::any_of(dims_between(0, gemm.loops.rank()), is_near);
  });
}

// Whether a batch of matrix products would leave something to be desired.
bool is_awkward(const Gemm& gemm) {
  const auto loops_beside = [&](int factor) {
    return std::ranges::any_of(dims_between(0, gemm.loops.rank()), [&](int dim) {
      return (dim == kBatch || dim >= gemm.dims) && gemm.extent(dim) > 1 &&
             gemm.loops.operands[factor].strides[dim] == 0;
    });
  };
  constexpr std::int64_t kAmple = 192;  // of an extent, so that loops around it cost little
  const bool has_little_reuse =
      std::min(gemm.extent(kM), gemm.extent(kN)) < kAmple && loops_beside(Gemm::kA) && loops_beside(Gemm::kB);
  const bool sums_in_pieces = gemm.summed_items() > 1 && gemm.extent(kK) < kAmple;
  return sums_in_pieces || has_little_reuse || strides_across_lines(gemm);
}

struct GridEstimate {
  GridOrder order;
  double bytes = 0;  // of all operands
  double cycles = 0;
  double tile_cycles = 0;  // without the traffic with memory

  void add(const Cells& cells) {
    cycles += cells.cycles;
    tile_cycles += cells.tiling.cycles;
  }
};

GridEstimate estimate_best_order(const graph::Stage& product, const Loops& loops, const Machine& machine) {
  std::vector<GridEstimate> estimates;
  for (int leader = 0; leader < std::min(2, std::get<graph::Product>(product.body).summed_axes); ++leader) {
    const Summation whole = find_summations(product, loops, leader).front();
    const double bytes = Footprints(whole).bytes_in(box_of_all(whole));
    estimates.emplace_back(GridOrder{leader}, bytes).add(choose_cells(whole, machine));
    const std::optional<SumCut> cut = choose_sum_cut(whole);
    if (!cut) continue;
    const PartialSums partial = cut_sum(whole, *cut);
    GridEstimate& in_chunks = estimates.emplace_back(GridOrder{leader, cut}, bytes);
    for (const Summation& each : partial.chunks) in_chunks.add(choose_cells(each, machine));
    in_chunks.add(choose_cells(partial.total, machine));
    constexpr double kPreference = 0.9;  // chunks need less scratch, and keep more threads busy
    in_chunks.cycles *= kPreference;
  }
  return std::ranges::min(estimates, {}, &GridEstimate::cycles);
}

// The estimate for matrix products misses what awkward memory costs. But they have dot products and matrices
// across the lanes, which a grid lacks, and a single one whose operands lie well is hard to beat.
bool is_better_as_grid(const GridEstimate& grid, const TiledGemm& matrices, const Machine& machine) {
  // The grid's estimate, over the other.
  constexpr double kMostUsually = 1.5;
  constexpr double kMostBesideOneMatrix = 0.6;
  constexpr double kMostInTheCache = 0.8;  // where any order of memory is cheap
  if (matrices.gemm.summed_items() == 1 && grid.bytes <= 2 * static_cast<double>(machine.l2_bytes))
    return grid.cycles < kMostInTheCache * matrices.cycles();
  const bool lies_well = matrices.gemm.items() == 1 && !strides_across_lines(matrices.gemm);
  return grid.tile_cycles < (lies_well ? kMostBesideOneMatrix : kMostUsually) * matrices.cycles();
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

void add_launch(StagePlan& plan, const Summation& work, const ir::Program& epilogue, const Context& context) {
  const Summation steady = work.steadied();
  const Cells cells = choose_cells(steady, context.machine);
  plan.steps.push_back({launch_grid(work, steady, cells, epilogue, context.machine)});
  Launch& launch = plan.steps.back().launch;
  launch.nanoseconds = cells.cycles / kCyclesPerNanosecond * work.results() / steady.results();
  if (!context.explains) return;
  if (plan.strategy.empty())
    plan.strategy = fmt::format("grid of {} tiles", fmt::join(cells.tiling.tile_extents(), "x"));
  plan.explanation += explain_grid(work, cells, launch);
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

  const GridEstimate grid = estimate_best_order(alone, loops, machine);
  return is_better_as_grid(grid, tile_in_order(alone, loops, machine), machine) ? std::optional(grid.order)
                                                                                : std::nullopt;
}

bool prologues_pay(const graph::Stage& product, GridOrder order, const Machine& machine) {
  constexpr double kCyclesToStoreALine = 12;
  const std::vector<Summation> fused = find_summations(product, loops_of(product), order.leader);
  if (fused.size() != 1 || order.cut) return false;
  const graph::Stage& alone = product.sums.front().alone;
  const Summation stored = find_summations(alone, loops_of(alone), order.leader).front();
  double storing = 0;
  for (const int factor : {Gemm::kA, Gemm::kB}) {
    const graph::Prologue* prologue = fused.front().prologues[factor];
    if (prologue == nullptr) continue;
    storing += Footprints(stored).of(factor, box_of_all(stored)).lines *
               (kCyclesToStoreALine + graph::instructions_in(prologue->program) / 2);
  }
  return choose_cells(fused.front(), machine).cycles < choose_cells(stored, machine).cycles + storing;
}

StagePlan plan_grid(const graph::Stage& stage, const Loops& loops, GridOrder order, const Context& context) {
  const std::vector<Summation> parts = find_summations(stage, loops, order.leader);
  if (parts.empty()) throw std::logic_error("a prologue cannot follow the order of a grid's sum");
  StagePlan plan;
  if (!order.cut) {
    for (const Summation& part : parts) add_launch(plan, part, stage.program, context);
    return plan;
  }
  const PartialSums partial = cut_sum(parts.front(), *order.cut);
  const DType dtype = ir::storage_type(partial.total.sum_type);
  plan.shared_bytes = partial.bytes;
  if (context.explains) plan.explanation = "the sum is cut into chunks, whose results a pooling adds up\n";
  for (const Summation& chunks : partial.chunks)
    add_launch(plan, chunks, ir::copy_program(dtype, dtype, stage.program.features), context);
  add_launch(plan, partial.total, stage.program, context);
  return plan;
}

}  // namespace shapejit::plan
