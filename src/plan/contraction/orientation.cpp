#include "plan/contraction/orientation.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "plan/contraction/chunks.hpp"
#include "plan/contraction/quantized.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using TileKind = kernels::Tile::Kind;

// Rows so short that several fit a vector, and so many that they are worth taking as a batch.
bool has_many_short_rows(const Gemm& gemm) {
  constexpr std::int64_t kLeastRows = 128;
  constexpr std::int64_t kLongestRow = 15;
  return gemm.extent(kM) >= kLeastRows && gemm.extent(kN) <= kLongestRow && gemm.extent(kK) <= kLongestRow;
}

// Calls visit(gemm, transposed, only_across_lanes) for each way to see the same work, the plainest first.
template <class Visit>
void for_each_arrangement(std::vector<Gemm>& gemms, const Machine& machine, const Visit& visit) {
  for (Gemm& gemm : gemms) {
    gemm.take_blocks_in_place(machine.target.features());
    visit(gemm, false, false);
    if (gemm.b_format.is_packed()) continue;
    if (has_many_short_rows(gemm)) visit(gemm.with_rows_as_batch(), false, true);
    gemm.transpose();
    visit(gemm, true, false);
    if (has_many_short_rows(gemm)) visit(gemm.with_rows_as_batch(), true, true);
  }
}

TiledGemm tile(std::vector<Gemm> gemms, const Machine& machine, const std::optional<ProductOrder>& order) {
  std::optional<TiledGemm> best;
  for_each_arrangement(gemms, machine, [&](const Gemm& gemm, bool transposed, bool only_across_lanes) {
    TilingDemands demands{.order = order, .only_across_lanes = only_across_lanes};
    if (best) demands.cycles_to_beat = best->cycles() / static_cast<double>(gemm.items());
    if (const auto tiling = choose_tiling(gemm, machine, demands)) best = {gemm, *tiling, transposed};
  });
  if (!best) throw std::logic_error("no tiling has a product's order");
  return std::move(*best);
}

TiledGemm tile_alone(std::vector<Gemm> gemms, const Machine& machine) {
  TiledGemm tiled = tile(std::move(gemms), machine, std::nullopt);
  tiled.tiling.chunks = count_chunks(tiled.gemm, tiled.tiling, machine);
  return tiled;
}

}  // namespace

TiledGemm tile_in_order(const graph::Stage& stage, const Loops& loops, const Machine& machine) {
  std::vector<Gemm> gemms = find_gemms(stage, loops);
  if (gemms.front().b_format.is_quantized()) return tile_quantized(std::move(gemms.front()), machine);
  if (stage.sums.empty()) return tile_alone(std::move(gemms), machine);
  const graph::Stage& by_itself = stage.sums.front().alone;
  std::vector<Gemm> alone = find_gemms(by_itself, loops_of(by_itself));
  if (std::ranges::equal(gemms, alone, &Gemm::is_tiled_like)) return tile_alone(std::move(gemms), machine);
  const TiledGemm model = tile_alone(std::move(alone), machine);
  TiledGemm tiled = tile(std::move(gemms), machine, ProductOrder::of(model.gemm, model.tiling));
  tiled.tiling.chunks = model.tiling.chunks;
  return tiled;
}

std::vector<TiledGemm> list_tiled(const graph::Stage& stage, const Loops& loops, const Machine& machine) {
  std::vector<TiledGemm> all;
  std::vector<Gemm> gemms = find_gemms(stage, loops);
  for_each_arrangement(gemms, machine, [&](const Gemm& gemm, bool transposed, bool only_across_lanes) {
    for (Tiling tiling : list_tilings(gemm, machine, {.only_across_lanes = only_across_lanes})) {
      tiling.chunks = count_chunks(gemm, tiling, machine);
      all.push_back({gemm, tiling, transposed});
    }
  });
  return all;
}

void steady_tile(Tiling& tiling, const Gemm& gemm, const Machine& machine) {
  constexpr int kUsualUnroll = 4;
  if (gemm.b_format.is_quantized()) return;
  const std::int64_t chunks = tiling.chunks;
  if (gemm.changes(kN) && tiling.tile.kind == TileKind::kOuter)
    tiling = choose_tiling(gemm, machine, {.order = ProductOrder::of(gemm, tiling), .has_round_width = true})
                 .value_or(tiling);
  tiling.chunks = chunks;
  kernels::Tile& tile = tiling.tile;
  if (gemm.changes(kN) || gemm.changes(kK)) tile.columns /= std::exchange(tile.turns, 1);
  if (!gemm.changes(kK) || tile.kind == TileKind::kLanes) return;
  const int group = tile.kind == TileKind::kOuter && !tiling.packs_b ? rows_of_b_in_a_step(gemm) : 1;
  tile.unroll = std::max(1, std::max(tile.ways, kUsualUnroll) / group);
}

}  // namespace shapejit::plan
