#include "plan/contraction/quantized.hpp"

#include <algorithm>
#include <utility>

#include "plan/estimates.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;

// The values that a tile sums by itself. Past them, passes keep its chain of additions short.
constexpr std::int64_t kLongestQuantizedPass = 1 << 16;

struct TileShape {
  int rows;
  int panels;
};

// Unpacking needs registers too, so these have fewer sums than the tiles of plain products.
constexpr TileShape kAvx512Tile{8, 2};
constexpr TileShape kAvx2TileOfValues{6, 1};
constexpr TileShape kAvx2TileOfCodes{4, 1};
// For values and a middling number of rows: one such tile is faster than two with B kept between them.
constexpr TileShape kTallTile{16, 1};
constexpr int kRowsToHideLatency = 7;  // of an FMA, in a tile that is one vector wide
// Up to so many rows of codes wait for memory, and each panel of their tile is a stream from it.
constexpr int kStreamingRows = 2;

// Rows of A that lie a multiple of half a page apart share sets of the cache, which has only so many ways.
bool suits_tall_tile(const Gemm& gemm, const Machine& machine) {
  const bool rows_share_sets = gemm.a().strides[kM] % (kernels::kPageBytes / 2) == 0;
  const std::int64_t most_rows = rows_share_sets ? machine.l1_bytes / kernels::kPageBytes : kTallTile.rows;
  return gemm.extent(kM) >= kRowsToHideLatency && gemm.extent(kM) <= most_rows;
}

TileShape shape_for(const Gemm& gemm, const Machine& machine) {
  const bool is_wide = machine.target.avx512();
  if (!gemm.b_format.quantizes_activations) {
    if (!is_wide) return kAvx2TileOfValues;
    return suits_tall_tile(gemm, machine) ? kTallTile : kAvx512Tile;
  }
  if (gemm.extent(kM) > kStreamingRows) return is_wide ? kAvx512Tile : kAvx2TileOfCodes;
  return {kStreamingRows, is_wide ? machine.core->streaming.quantized_panels : 2};
}

// What a strip of B takes once it is unpacked.
std::int64_t unpacked_bytes(const ir::Unpacking& unpacking, const Tiling& tiling) {
  return kernels::divide_up(tiling.block_length, unpacking.part_values) *
         std::ssize(unpacking.program.outputs) * tiling.tile.columns * size_of(DType::kF32);
}

// A value takes several instructions, so even a second tile should not unpack it again. What is kept or
// packed must stay in the first-level cache, so a pass is then one block of the sum. That adds in the same
// order as a single pass does. Sums that need several passes anyway always take those, whatever their rows.
void plan_values(Tiling& tiling, const Gemm& gemm, const ir::Unpacking& unpacking) {
  const bool keeps = gemm.extent(kM) > tiling.tile.rows;
  tiling.packs_a = gemm.is_computed(Gemm::kA) || (keeps && !gemm.a().is_contiguous_along(kK));
  if (keeps || tiling.packs_a || gemm.sum_length() > tiling.block_length)
    tiling.block_length = std::min<std::int64_t>(gemm.extent(kK), kernels::kLongestChain);
  if (keeps) tiling.kept_bytes = unpacked_bytes(unpacking, tiling);
}

// Codes are cheaper to unpack, so keeping them pays only from a third tile on, and never if they are stored
// as they are used. All of K is kept at once, and must leave A some of the second-level cache.
void plan_codes(Tiling& tiling, const Gemm& gemm, const ir::Unpacking& unpacking, const Machine& machine) {
  constexpr double kMostOfL2 = 0.75;
  const bool needs_no_work =
      unpacking.program.instructions[unpacking.program.outputs[0].value].op == ir::Op::kInput;
  if (gemm.extent(kM) <= 2L * tiling.tile.rows || needs_no_work) return;
  const std::int64_t bytes = unpacked_bytes(unpacking, tiling);
  if (real(bytes) <= kMostOfL2 * real(machine.l2_bytes)) tiling.kept_bytes = bytes;
}

// Kernels know N and K even where they change between calls. Each such shape is a weight that was packed, so
// there are few.
void keep_weight_known(Gemm& gemm) {
  for (const int dim : {kN, kK}) {
    gemm.loops.extents[dim].changes = false;
    gemm.loops.operands[Gemm::kB].strides[dim].changes = false;
  }
}

double quantized_cycles(const Gemm& gemm, int lanes) {
  // In one cycle.
  constexpr double kBytes = 6;  // a model's weights come from memory
  constexpr double kCodesOfALane = 5;
  constexpr double kValuesOfALane = 2;
  constexpr std::int64_t kRowsForUnpacking = 2;  // it takes as long as so many more
  const double products =
      real(gemm.extent(kM) + kRowsForUnpacking) * real(gemm.extent(kN)) * real(gemm.sum_length());
  return std::max(real(gemm.bytes_of(Gemm::kB)) / kBytes,
                  products / lanes / (gemm.b_format.quantizes_activations ? kCodesOfALane : kValuesOfALane));
}

}  // namespace

TiledGemm tile_quantized(Gemm gemm, const Machine& machine) {
  keep_weight_known(gemm);
  const int lanes = machine.target.vector_bytes() / 4;
  const int width = gemm.b_format.panel_columns;
  const auto [rows, panels] = shape_for(gemm, machine);
  Tiling tiling{.tile = {.rows = static_cast<int>(even_block(gemm.extent(kM), rows)),
                         .columns = width * static_cast<int>(std::min<std::int64_t>(
                                                panels, kernels::divide_up(gemm.extent(kN), width))),
                         .lanes = lanes,
                         .unroll = 4},
                .residence = Residence::kStreamed,
                .block_length = std::min(gemm.extent(kK), kLongestQuantizedPass),
                .cycles = quantized_cycles(gemm, lanes)};
  const ir::Unpacking& unpacking =
      gemm.unpacking.emplace(gemm.b_format.for_products(machine.target.features()));
  if (gemm.b_format.quantizes_activations) {
    plan_codes(tiling, gemm, unpacking, machine);
  } else {
    plan_values(tiling, gemm, unpacking);
  }
  return {std::move(gemm), tiling, false};
}

}  // namespace shapejit::plan
