#include "plan/attention/tiles.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::Matmul;

constexpr int kAttentionUnroll = 4;  // steps of K; more gains nothing, and there are many kernels to compile

int accumulators_of(const x86::Target& target) {
  return std::min(target.vector_registers() * 3 / 4, target.vector_registers() - 4);
}

int lanes_of_sums(const Matmul& kernel) {
  return kernel.target.vector_bytes() * 8 / ir::bits_of(kernel.sum_type());
}

int at_most(int limit, std::int64_t count) {
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, limit));
}

kernels::Operand standing_still(int slot, std::int64_t offset) {
  return {.slot = slot, .strides = std::vector<std::int64_t>(kMatmulDims), .offset = offset};
}

}  // namespace

// Three vectors by eight rows, or by four with AVX2, fill the registers.
int panel_vectors(const x86::Target& target) { return std::min(3, accumulators_of(target)); }

void tile_across_panel(Matmul& kernel) {
  constexpr int kMostRows = 16;
  const int lanes = lanes_of_sums(kernel);
  const auto vectors = static_cast<int>(divide_up(kernel.extents[kN], lanes));
  kernel.tile = {.rows = at_most(kMostRows, accumulators_of(kernel.target) / vectors),
                 .columns = vectors * lanes,
                 .lanes = lanes,
                 .unroll = kAttentionUnroll};
}

void tile_along_stream(Matmul& kernel) {
  constexpr int kMostRows = 4;
  constexpr int kFmasInFlight = 8;
  const int accumulators = accumulators_of(kernel.target);
  Matmul::Tile& tile = kernel.tile;
  // Rows that take several tiles anyway leave room for four columns, which fills the registers of AVX2.
  const int most_rows = kernel.extents[kM] > kMostRows ? at_most(kMostRows, accumulators / 4) : kMostRows;
  tile = {.rows = at_most(std::min(most_rows, accumulators), kernel.extents[kM]),
          .lanes = lanes_of_sums(kernel),
          .unroll = kAttentionUnroll};
  const auto width = static_cast<int>(
      std::bit_floor(static_cast<unsigned>(at_most(kFmasInFlight, accumulators / tile.rows))));
  kernel.rows_outermost = false;
  if (kernel.b.strides[kK] == size_of(kernel.b.dtype)) {
    kernel.tiling = Matmul::Tiling::kDot;
    tile.columns = width;
    return;
  }
  const int vectors =
      kernel.extents[kN] < 0 ? width : at_most(width, divide_up(kernel.extents[kN], tile.lanes));
  tile.columns = vectors * tile.lanes;
  if (2 * vectors * tile.rows <= std::min(kFmasInFlight, accumulators)) tile.ways = 2;
}

void prefetch_stream(Matmul& kernel, kernels::MatmulDim keys, std::int64_t bytes_ahead, bool to_l1) {
  const int size = size_of(kernel.b.dtype);
  if (bytes_ahead == 0 || kernel.b.strides[keys] == size) return;
  if (kernel.tiling == Matmul::Tiling::kOuter) {
    kernel.b_prefetch_bytes = bytes_ahead;
    kernel.b_prefetch_to_l1 = to_l1;
  } else if (keys == kN) {
    const std::int64_t rows = divide_up(kernel.tile.columns, divide_up(kernel.extents[kM], kernel.tile.rows));
    kernel.lookaheads.push_back({standing_still(kernel.b.slot, bytes_ahead), rows, kernel.b.strides[kN],
                                 kernel.extents[kK] * size, to_l1});
  }
}

void prefetch_matrix(Matmul& kernel, std::int64_t count, kernels::Lookahead matrix) {
  constexpr std::int64_t kMostRowsEachTile = 16;
  matrix.start = standing_still(matrix.start.slot, 0);
  matrix.rows = divide_up(matrix.rows, divide_up(count, kernel.tile.rows));
  if (matrix.rows > kMostRowsEachTile) return;
  if (matrix.row_stride == matrix.row_bytes)
    matrix.row_stride = matrix.row_bytes *= std::exchange(matrix.rows, 1);
  kernel.lookaheads.push_back(std::move(matrix));
}

}  // namespace shapejit::plan
