#include "plan/contraction/orientation.hpp"

#include <algorithm>
#include <stdexcept>

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using TileKind = kernels::Tile::Kind;

// A small product's transpose is mostly shuffles, which take several times as long to compile. So unless the
// product is repeated, its transpose must be clearly faster.
double cycles_for_transpose_to_beat(const Gemm& gemm, const Tiling& tiling) {
  constexpr double kCyclesOfACompilation = 100'000;
  return gemm.items() == 1 && tiling.cycles < kCyclesOfACompilation ? 0.9 * tiling.cycles : tiling.cycles;
}

TiledGemm tile(Gemm gemm, const Machine& machine, const std::optional<ProductOrder>& order) {
  gemm.take_blocks_in_place(machine.target.features());
  TilingDemands demands{order};
  const std::optional<Tiling> tiling = choose_tiling(gemm, machine, demands);
  if (tiling) demands.cycles_to_beat = cycles_for_transpose_to_beat(gemm, *tiling);
  if (!gemm.b_format.is_packed()) {
    gemm.transpose();
    if (const auto better = choose_tiling(gemm, machine, demands)) return {std::move(gemm), *better, true};
    gemm.transpose();
  }
  if (!tiling) throw std::logic_error("no tiling has a product's order");
  return {std::move(gemm), *tiling};
}

}  // namespace

TiledGemm tile_in_order(const graph::Stage& stage, const Loops& loops, const Machine& machine) {
  Gemm gemm = find_gemm(stage, loops);
  if (stage.sums.empty()) return tile(std::move(gemm), machine, std::nullopt);
  const graph::Stage& by_itself = stage.sums.front().alone;
  Gemm alone = find_gemm(by_itself, loops_of(by_itself));
  if (gemm.is_tiled_like(alone)) return tile(std::move(gemm), machine, std::nullopt);
  const TiledGemm model = tile(std::move(alone), machine, std::nullopt);
  return tile(std::move(gemm), machine, ProductOrder::of(model.gemm, model.tiling));
}

void steady_tile(Tiling& tiling, const Gemm& gemm, const Machine& machine) {
  constexpr int kUsualUnroll = 4;
  if (gemm.changes(kN) && tiling.tile.kind == TileKind::kOuter)
    tiling = choose_tiling(gemm, machine, {.order = ProductOrder::of(gemm, tiling), .has_round_width = true})
                 .value_or(tiling);
  kernels::Tile& tile = tiling.tile;
  if (!gemm.changes(kK) || tile.kind == TileKind::kLanes) return;
  const int group = tile.kind == TileKind::kOuter && !tiling.packs_b ? rows_of_b_in_a_step(gemm) : 1;
  tile.unroll = std::max(1, std::max(tile.ways, kUsualUnroll) / group);
}

}  // namespace shapejit::plan
