#include "plan/contraction/prologues.hpp"

#include "plan/contraction/grid/planner.hpp"
#include "plan/contraction/orientation.hpp"
#include "plan/contraction/tile_cost.hpp"

namespace shapejit::plan {
namespace {

// Only outer products read copies, and a long block of K would take too much scratch.
bool can_pack_in_order(const TiledGemm& stored, const Machine& machine) {
  const auto& [gemm, tiling, transposed] = stored;
  return tiling.tile.kind == kernels::Tile::Kind::kOuter && gemm.family->depth == 1 &&
         gemm.summed_items() == 1 && tiling.block_length * gemm.sum_bytes() <= machine.l1_bytes / 4;
}

}  // namespace

bool prologues_pay(const graph::Stage& product, const Machine& machine) {
  if (product.quantized_activations()) return true;
  if (machine.target.isa == x86::Isa::kNone) return false;
  if (const auto order = grid_order_of(product, machine)) return prologues_pay(product, *order, machine);
  if (product.reads[0].format.is_quantized() || product.reads[1].format.is_quantized())
    return tile_in_order(product, loops_of(product), machine).tiling.kept_bytes != 0;
  const graph::Stage& alone = product.sums.front().alone;
  const TiledGemm stored = tile_in_order(alone, loops_of(alone), machine);
  if (!can_pack_in_order(stored, machine)) return false;
  const TiledGemm fused = tile_in_order(product, loops_of(product), machine);
  return fused.cycles() < stored.cycles() + TileCost(fused.gemm, machine).storing_cycles();
}

}  // namespace shapejit::plan
