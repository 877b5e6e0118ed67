#include "plan/contraction/quantized.hpp"

#include <algorithm>
#include <cstdlib>

#include "plan/contraction/tile_cost.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;

int knob(const char* name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }

// The values that a tile sums by itself. Past them, passes keep its chain of additions short.
constexpr std::int64_t kLongestQuantizedPass = 1 << 16;

struct TileShape {
  int rows;
  int vectors;
};

TileShape shape_for_codes(std::int64_t m, const x86::Target& target) {
  if (!target.avx512()) return m == 1 ? TileShape{1, 4} : TileShape{4, 2};
  return m <= 4 ? TileShape{4, 4} : TileShape{8, 2};
}

TileShape shape_for_values(std::int64_t m, const x86::Target& target) {
  if (!target.avx512()) return m <= 2 ? TileShape{2, 4} : TileShape{4, 2};
  return m <= 4 ? TileShape{4, 4} : TileShape{8, 2};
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
  const double products_in_a_cycle = lanes * (gemm.b_format.quantizes_activations ? 5 : 2);
  return std::max(
      real(gemm.bytes_of(Gemm::kB)) / kBytesInACycle,
      real(gemm.extent(kM) + 2) * real(gemm.extent(kN)) * real(gemm.sum_length()) / products_in_a_cycle);
}

}  // namespace

TiledGemm tile_quantized(Gemm gemm, const Machine& machine) {
  keep_weight_known(gemm);
  const x86::Target& target = machine.target;
  const std::int64_t m = gemm.extent(kM);
  const int lanes = target.vector_bytes() / 4;
  const bool takes_codes = gemm.b_format.quantizes_activations;
  Tiling tiling{.packs_b = !takes_codes && m > knob("QP", 16), .cycles = quantized_cycles(gemm, lanes)};
  TileShape shape = (takes_codes ? shape_for_codes : shape_for_values)(m, target);
  if (tiling.packs_b) shape = {6, target.avx512() ? 4 : 2};
  shape = {knob("QR", shape.rows), knob("QV", shape.vectors)};
  const auto columns = std::min<std::int64_t>(
      std::int64_t{shape.vectors} * lanes, kernels::round_up(gemm.extent(kN), gemm.b_format.panel_columns));
  tiling.tile = {.rows = static_cast<int>(even_block(m, shape.rows)),
                 .columns = static_cast<int>(columns),
                 .lanes = lanes,
                 .unroll = tiling.packs_b ? 4 : 1};
  tiling.packs_a =
      tiling.packs_b && (gemm.is_computed(Gemm::kA) || gemm.a().strides[kK] != size_of(gemm.a().dtype));
  tiling.residence = tiling.packs_b && knob("QB", 1) ? Residence::kBlocked : Residence::kStreamed;
  tiling.block_length =
      std::min(gemm.extent(kK), tiling.packs_b ? knob("QK", kernels::kLongestChain) : kLongestQuantizedPass);
  return {std::move(gemm), tiling, false};
}

}  // namespace shapejit::plan
