#include "plan/contraction/blocks.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::kLineBytes;
using kernels::round_up;

void fit_to_cache(ProductBlocks& blocks, const Gemm& gemm, const Machine& machine) {
  const Tiling& tiling = blocks.tiling;
  const std::int64_t m = gemm.extent(kM);
  const std::int64_t cached_elements = machine.l2_bytes / 2 / gemm.sum_bytes();
  // While B streams past, the cache holds the carried sums. Otherwise it holds a block of B.
  const bool streams = tiling.residence == Residence::kStreamed;
  blocks.block_columns =
      even_block(gemm.extent(kN), cached_elements / (streams ? m : tiling.block_length), tiling.tile.columns);
  if (streams) return;

  // A call takes one row of tiles, or as many as hide its cost, or as fill the lines of a column-major A.
  constexpr std::int64_t kCallFmas = 1 << 16;
  const std::int64_t least_rows = tiling.packs_a && gemm.a().strides[kK] != size_of(gemm.a().dtype) ? 96 : 1;
  blocks.chunk_rows = round_up(
      std::clamp(kCallFmas / (tiling.block_length * blocks.block_columns), std::min(least_rows, m), m),
      tiling.tile.rows);
}

void make_room_for_carry(ProductBlocks& blocks, const Gemm& gemm, const Machine& machine) {
  // Kernels know the length of these rows, so it takes few values.
  const bool varies = gemm.changes(kM) || gemm.changes(kN) || gemm.changes(kK);
  const auto columns = static_cast<std::int64_t>(varies ? std::bit_ceil<std::uint64_t>(blocks.block_columns)
                                                        : blocks.block_columns);
  blocks.carry_dtype = ir::storage_type(gemm.sum_type);
  blocks.carry_row_bytes = spread_stride(columns * gemm.sum_bytes());
  const bool needs_totals = blocks.pass_count() > kernels::kLongestChain && ir::is_float(gemm.sum_type);
  const std::int64_t totals_row_bytes =
      needs_totals ? round_up(columns * size_of(DType::kF64), kLineBytes) : 0;
  const std::int64_t most_rows = 2 * machine.l2_bytes / (blocks.carry_row_bytes + totals_row_bytes);
  blocks.block_rows = even_block(gemm.extent(kM), most_rows, blocks.tiling.tile.rows);
  blocks.chunk_rows = std::min(blocks.chunk_rows, blocks.block_rows);
  blocks.totals_bytes = blocks.block_rows * totals_row_bytes;
}

}  // namespace

ProductBlocks choose_blocks(const Gemm& gemm, const Tiling& tiling, const Machine& machine) {
  const auto extents = std::span(gemm.loops.extents).first(tiling.is_plain() ? int{kFurtherSums} : gemm.dims);
  ProductBlocks blocks{{extents.begin(), extents.end()}, gemm.items(), tiling};
  blocks.block_rows = blocks.chunk_rows = round_up(gemm.extent(kM), tiling.tile.rows);
  blocks.block_columns = round_up(gemm.extent(kN), tiling.tile.columns);
  if (!tiling.is_plain()) fit_to_cache(blocks, gemm, machine);
  if (blocks.pass_count() > 1) make_room_for_carry(blocks, gemm, machine);
  return blocks;
}

std::int64_t ProductBlocks::pass_count() const {
  return k_blocks() * ops::element_count(std::span(extents).subspan(kFurtherSums));
}

ProductBlocks::PassKind ProductBlocks::kind_of_pass(std::int64_t index) const {
  const bool ends_k = (index + 1) % k_blocks() == 0;
  return {index == 0, index + 1 == pass_count(), ends_k && extents[kK] % tiling.block_length != 0};
}

// Blocks are cut further until every thread has the same number, or so many that the odd one does not matter.
ProductBlocks::Grid ProductBlocks::grid(int threads) const {
  const std::int64_t m = extents[kM];
  const std::int64_t n = extents[kN];
  const std::int64_t row_tiles = divide_up(m, tiling.tile.rows);
  const std::int64_t column_tiles = divide_up(n, tiling.tile.columns);
  const Grid least{divide_up(m, block_rows), divide_up(n, block_columns)};
  if (threads == 1) return least;
  // A block packs its columns of B and reads its rows of A, each at about this many multiply-adds an element.
  const double b_cost = tiling.packs_b ? 24 : 4;
  const double a_cost = tiling.packs_a ? 16 : 8;
  Grid best = least;
  double best_cost = 0;
  for (std::int64_t rows = least.row_blocks; rows <= std::min(row_tiles, least.row_blocks + threads);
       ++rows) {
    const std::int64_t others = items * rows;
    const std::int64_t filling = divide_up(round_up(others * least.column_blocks, threads), others);
    for (std::int64_t columns : {least.column_blocks, std::max(least.column_blocks, filling - 1), filling}) {
      columns = std::min(columns, column_tiles);
      const auto height = static_cast<double>(std::min(m, round_up(divide_up(m, rows), tiling.tile.rows)));
      // A thread that takes whole bands of rows meets the narrow blocks as well as the wide.
      const double width =
          others % threads == 0
              ? static_cast<double>(n) / static_cast<double>(columns)
              : static_cast<double>(std::min(n, divide_up(column_tiles, columns) * tiling.tile.columns));
      const double cost = static_cast<double>(divide_up(others * columns, threads)) *
                          (height * width + b_cost * width + a_cost * height);
      if (best_cost == 0 || cost < best_cost)
        std::tie(best, best_cost) = std::pair(Grid{rows, columns}, cost);
    }
  }
  return best;
}

ProductBlocks::Block ProductBlocks::block(const Grid& grid, std::int64_t index) const {
  const auto part = [](std::int64_t extent, std::int64_t tile, std::int64_t parts, std::int64_t which) {
    const std::int64_t tiles = divide_up(extent, tile);
    const auto start = [&](std::int64_t each) {
      return std::min(extent, (each * (tiles / parts) + std::min(each, tiles % parts)) * tile);
    };
    return Range{start(which), start(which + 1) - start(which)};
  };
  const std::int64_t band = index / grid.column_blocks;
  return {band / grid.row_blocks,
          part(extents[kM], tiling.tile.rows, grid.row_blocks, band % grid.row_blocks),
          part(extents[kN], tiling.tile.columns, grid.column_blocks, index % grid.column_blocks)};
}

}  // namespace shapejit::plan
