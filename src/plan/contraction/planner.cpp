#include "plan/contraction/planner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "plan/contraction/chunks.hpp"
#include "plan/contraction/grid/planner.hpp"
#include "plan/contraction/launches.hpp"
#include "plan/contraction/orientation.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using TileKind = kernels::Tile::Kind;

bool needs_blocks(const Gemm& gemm, const Tiling& tiling, double nanoseconds) {
  if (tiling.chunks > 1) return true;
  if (tiling.tile.kind == TileKind::kLanes) return false;
  // Long products are divided between threads, unless the batch has enough for them all.
  const auto items = static_cast<double>(gemm.items());
  const bool is_long = nanoseconds / items > kMinParallelNanoseconds * std::min(items, 8.0) ||
                       (nanoseconds >= kLongWorkNanoseconds && items < kPiecesOfLongWork);
  return is_long || tiling.packs_a || tiling.residence != Residence::kWhole ||
         ProductOrder::of(gemm, tiling).batch_in_passes;
}

auto choose_launcher(const Gemm& gemm, const Tiling& tiling, double nanoseconds) {
  if (needs_blocks(gemm, tiling, nanoseconds)) return launch_by_blocks;
  const bool is_one_call =
      nanoseconds < kMinParallelNanoseconds && !tiling.packs_b && gemm.loops.rank() == gemm.dims;
  return is_one_call ? launch_in_one_call : launch_by_items;
}

// Where N changes, the columns past the last whole tile run one vector at a time. Beside only a few whole
// tiles that costs up to a third of the speed, and a bounded range has few such widths.
void keep_few_columns_known(Gemm& gemm, const Tiling& tiling) {
  constexpr std::int64_t kFewColumns = 128;
  Amount& columns = gemm.loops.extents[kN];
  if (tiling.tile.kind == TileKind::kOuter && tiling.packs_b && columns <= kFewColumns)
    columns.changes = false;
}

std::string explain_shape(const Gemm& gemm, bool transposed) {
  std::vector<std::int64_t> batch(gemm.loops.extents.begin() + gemm.dims, gemm.loops.extents.end());
  if (gemm.extent(kBatch) > 1) batch.push_back(gemm.extent(kBatch));
  std::string text =
      fmt::format("matmul, collapsed to batch {}, M={}, N={}, K={}", batch, gemm.extent(transposed ? kN : kM),
                  gemm.extent(transposed ? kM : kN), gemm.extent(kK) * gemm.family->depth);
  if (gemm.summed_items() > 1) text += fmt::format(", summed over a batch of {}", gemm.summed_items());
  if (gemm.family->depth > 1) text += fmt::format("\nbelow, K counts {}", gemm.family->name);
  if (transposed)
    text += "\ncomputed as its transpose: below, M and N have changed places, and so have A and B";
  return text;
}

std::string product_strategy(const Gemm& gemm, const Tiling& tiling) {
  if (tiling.tile.kind == TileKind::kLanes) return "tiny matmuls across lanes";
  if (tiling.tile.kind == TileKind::kDot) return "matmul by dot products";
  const char* b = tiling.packs_b ? "packed in each call" : "read in place";
  if (gemm.b_format.is_packed()) b = "packed beforehand";
  if (gemm.b_format.is_quantized()) b = "quantized";
  return fmt::format("matmul in {}x{} tiles, B {}", tiling.tile.rows, tiling.tile.columns, b);
}

std::string explain_strategy(const Gemm& gemm, const Tiling& tiling) {
  if (tiling.tile.kind == TileKind::kLanes) return "tiny, with matrices packed across vector lanes";
  if (tiling.tile.kind == TileKind::kDot) return "skinny, with dot products along K";
  const auto packing_of = [&](int factor) {
    return fmt::format("; {} is {}packed", "AB"[factor],
                       gemm.is_computed(factor) ? "computed while it is " : "");
  };
  std::string text = "small, with outer products";
  if (tiling.residence == Residence::kBlocked)
    text = "large, with outer products over blocks of B that stay in the cache";
  if (tiling.residence == Residence::kStreamed) text = "skinny, with outer products while B streams past";
  if (gemm.b_format.is_quantized()) {
    const char* use =
        tiling.kept_bytes != 0 ? "is dequantized once for many rows" : "is dequantized in registers";
    if (gemm.b_format.quantizes_activations) use = "its codes are multiplied by those of A";
    text += fmt::format("; B is {}, and {}", gemm.b_format.quantization->name, use);
  } else if (gemm.b_format.is_packed()) {
    text += "; B was packed beforehand";
  } else {
    text += tiling.packs_b ? packing_of(Gemm::kB) : "; B is read in place";
  }
  return text + (tiling.packs_a ? packing_of(Gemm::kA) : "");
}

std::string explain_work(const Launch& launch) {
  if (std::holds_alternative<OneCall>(launch.work)) return "one exact kernel on the calling thread\n";
  std::string text = "the kernel's count is whole matrices, which threads divide\n";
  if (const auto* blocks = std::get_if<ProductBlocks>(&launch.work)) {
    text = fmt::format(
        "blocks of up to {} rows, {} columns and {} of K; threads divide the batch, the rows and the "
        "columns\n",
        blocks->block_rows, blocks->block_columns, blocks->tiling.block_length);
    if (blocks->chunks > 1)
      text += fmt::format("the sum is cut into {} chunks, which threads divide too\n", blocks->chunks);
  }
  if (launch.scratch_bytes > 0)
    text += fmt::format("scratch: {} bytes for each thread\n", launch.scratch_bytes);
  return text;
}

}  // namespace

StagePlan plan_body(const graph::Stage& stage, const graph::Product& /*body*/, const Loops& loops,
                    const Context& context) {
  if (const auto order = grid_order_of(stage, context.machine))
    return plan_grid(stage, loops, *order, context);
  return plan_tiled(stage, tile_in_order(stage, loops, context.machine), context);
}

StagePlan plan_tiled(const graph::Stage& stage, TiledGemm tiled, const Context& context) {
  const Machine& machine = context.machine;
  auto& [gemm, tiling, transposed] = tiled;
  if ((gemm.is_computed(Gemm::kA) && !tiling.packs_a) || (gemm.is_computed(Gemm::kB) && !tiling.packs_b))
    throw std::logic_error("a factor's prologue runs only while it is packed");
  if (context.is_bounded) keep_few_columns_known(gemm, tiling);
  steady_tile(tiling, gemm, machine);
  const double nanoseconds = estimate_nanoseconds(gemm, tiling, machine);

  StagePlan plan(choose_launcher(gemm, tiling, nanoseconds)(gemm, tiling, stage.program, machine));
  Launch& launch = plan.steps.front().launch;
  launch.nanoseconds = nanoseconds;
  if (context.explains) {
    plan.strategy = product_strategy(gemm, tiling);
    plan.explanation = fmt::format("{}\nstrategy: {}\n{}", explain_shape(gemm, transposed),
                                   explain_strategy(gemm, tiling), explain_work(launch));
  }
  return plan;
}

}  // namespace shapejit::plan
