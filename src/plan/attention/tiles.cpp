#include "plan/attention/tiles.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/powers_of_two.hpp"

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
  return kernel.target.vector_bytes() / ir::bytes_of(kernel.sum_type());
}

int at_most(int limit, std::int64_t count) {
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, limit));
}

kernels::Operand standing_still(int slot, const kernels::Size& offset) {
  return {.slot = slot, .strides = std::vector<kernels::Size>(kFurtherSums), .offset = offset};
}

}  // namespace

// Three vectors by eight rows, or by four with AVX2, fill the registers.
int panel_vectors(const x86::Target& target) { return std::min(3, accumulators_of(target)); }

void tile_across_panel(Matmul& kernel, std::span<const std::int64_t> extents) {
  constexpr int kMostRows = 16;
  const int lanes = lanes_of_sums(kernel);
  const auto vectors = static_cast<int>(divide_up(extents[kN], lanes));
  kernel.tile = {.rows = at_most(kMostRows, accumulators_of(kernel.target) / vectors),
                 .columns = vectors * lanes,
                 .lanes = lanes,
                 .unroll = kAttentionUnroll};
}

void tile_along_stream(Matmul& kernel, std::span<const std::int64_t> extents) {
  constexpr int kMostRows = 4;
  constexpr int kFmasInFlight = 8;
  const int accumulators = accumulators_of(kernel.target);
  kernels::Tile& tile = kernel.tile;
  // Rows that take several tiles anyway leave room for four columns, which fills the registers of AVX2.
  const int most_rows = extents[kM] > kMostRows ? at_most(kMostRows, accumulators / 4) : kMostRows;
  tile = {.rows = at_most(std::min(most_rows, accumulators), extents[kM]),
          .lanes = lanes_of_sums(kernel),
          .unroll = kAttentionUnroll};
  const auto width = power_of_two_at_most(at_most(kFmasInFlight, accumulators / tile.rows));
  kernel.set_rows_outermost(false);
  if (kernel.b.is_contiguous_along(kK)) {
    tile.kind = kernels::Tile::Kind::kDot;
    tile.columns = width;
    return;
  }
  const int vectors = at_most(width, divide_up(extents[kN], tile.lanes));
  tile.columns = vectors * tile.lanes;
  if (2 * vectors * tile.rows <= std::min(kFmasInFlight, accumulators)) tile.ways = 2;
}

void prefetch_stream(Matmul& kernel, kernels::MatmulDim keys, const kernels::Size& bytes_ahead, bool to_l1) {
  const int size = size_of(kernel.b.dtype);
  if (bytes_ahead == 0 || kernel.b.strides[keys] == size) return;
  if (kernel.tile.kind == kernels::Tile::Kind::kOuter) {
    kernel.prefetches.b_ahead = bytes_ahead;
    kernel.prefetches.b_to_l1 = to_l1;
  } else if (keys == kN && kernel.extent(kK).is_known()) {
    const std::int64_t rows =
        divide_up(kernel.tile.columns, divide_up(kernel.extent(kM).constant(), kernel.tile.rows));
    kernel.prefetches.lookaheads.push_back({standing_still(kernel.b.slot, bytes_ahead), rows,
                                            kernel.b.strides[kN], kernel.extent(kK).constant() * size,
                                            to_l1});
  }
}

void prefetch_matrix(Matmul& kernel, std::int64_t count, kernels::Lookahead matrix) {
  constexpr std::int64_t kMostRowsEachTile = 16;
  matrix.start = standing_still(matrix.start.slot, 0);
  matrix.rows = divide_up(matrix.rows, divide_up(count, kernel.tile.rows));
  if (matrix.rows > kMostRowsEachTile) return;
  if (matrix.row_stride == matrix.row_bytes)
    matrix.row_stride = matrix.row_bytes *= std::exchange(matrix.rows, 1);
  kernel.prefetches.lookaheads.push_back(std::move(matrix));
}

}  // namespace shapejit::plan
