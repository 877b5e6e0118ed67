#include "plan/contraction/quantized.hpp"

#include <algorithm>
#include <utility>

#include "plan/contraction/tile_cost.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;

// The values that a tile sums by itself. Past them, passes keep its chain of additions short.
constexpr std::int64_t kLongestQuantizedPass = 1 << 16;

constexpr int kTallRows = 16;

struct TileShape {
  int rows;
  int panels;
};

// It has enough sums to hide an FMA's latency, and its rows do not evict each other.
bool suits_one_tall_tile(const Gemm& gemm, const Machine& machine) {
  const bool rows_share_sets = gemm.a().strides[kM] % (kernels::kPageBytes / 2) == 0;
  return gemm.extent(kM) >= 7 &&
         gemm.extent(kM) <= (rows_share_sets ? machine.l1_bytes / kernels::kPageBytes : kTallRows);
}

// Unpacking needs registers too, so tiles have fewer sums than those of plain products. With few rows, memory
// sets the pace, and each panel is a stream from it.
TileShape shape_for(const Gemm& gemm, const Machine& machine) {
  const std::int64_t m = gemm.extent(kM);
  const bool is_wide = machine.target.avx512();
  if (!gemm.b_format.quantizes_activations) {
    if (!is_wide) return {6, 1};
    return suits_one_tall_tile(gemm, machine) ? TileShape{kTallRows, 1} : TileShape{8, 2};
  }
  if (m > 2) return is_wide ? TileShape{8, 2} : TileShape{4, 1};
  return {2, is_wide ? machine.core->streaming.quantized_panels : 2};
}

// What a strip of B takes once it is unpacked.
std::int64_t unpacked_bytes(const Gemm& gemm, const Tiling& tiling, const x86::Target& target) {
  const ir::Unpacking unpacking = gemm.b_format.for_products(target.features());
  return kernels::divide_up(tiling.block_length, unpacking.part_values) *
         std::ssize(unpacking.program.outputs) * tiling.tile.columns * size_of(DType::kF32);
}

// A value takes several instructions, so even a second tile should not unpack it again. A pass is then one
// block of the sum, which adds in the same order as whole sums do, and stays in the first-level cache.
void keep_values(Tiling& tiling, const Gemm& gemm, const Machine& machine) {
  if (gemm.extent(kM) <= tiling.tile.rows) return;
  tiling.block_length = std::min<std::int64_t>(gemm.extent(kK), kernels::kLongestChain);
  tiling.packs_a = gemm.is_computed(Gemm::kA) || gemm.a().strides[kK] != size_of(gemm.a().dtype);
  tiling.kept_bytes = unpacked_bytes(gemm, tiling, machine.target);
}

// Four codes take as many instructions as one value, and those of 8 bits take none.
void keep_codes(Tiling& tiling, const Gemm& gemm, const Machine& machine) {
  if (gemm.extent(kM) <= 2L * tiling.tile.rows || gemm.b_format.quantization->code_bits == 8) return;
  const std::int64_t bytes = unpacked_bytes(gemm, tiling, machine.target);
  if (4 * bytes <= 3 * machine.l2_bytes) tiling.kept_bytes = bytes;
}

// A program has only so many weights, so each shape of them can have its own kernels.
void keep_weight_known(Gemm& gemm) {
  for (const int dim : {kN, kK}) {
    gemm.loops.extents[dim].changes = false;
    gemm.loops.operands[Gemm::kB].strides[dim].changes = false;
  }
}

double quantized_cycles(const Gemm& gemm, int lanes) {
  constexpr double kBytesInACycle = 6;  // a model's weights come from memory
  constexpr std::int64_t kRowsForUnpacking = 2;
  const double products =
      real(gemm.extent(kM) + kRowsForUnpacking) * real(gemm.extent(kN)) * real(gemm.sum_length());
  return std::max(real(gemm.bytes_of(Gemm::kB)) / kBytesInACycle,
                  products / (lanes * (gemm.b_format.quantizes_activations ? 5 : 2)));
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
  (gemm.b_format.quantizes_activations ? keep_codes : keep_values)(tiling, gemm, machine);
  return {std::move(gemm), tiling, false};
}

}  // namespace shapejit::plan
