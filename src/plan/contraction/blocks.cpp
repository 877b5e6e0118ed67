#include "plan/contraction/blocks.hpp"

#include <algorithm>
#include <numeric>

#include "plan/contraction/chunks.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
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
  const std::int64_t least_rows = tiling.packs_a && !gemm.a().is_contiguous_along(kK) ? 96 : 1;
  blocks.call_rows = round_up(
      std::clamp(kCallFmas / (tiling.block_length * blocks.block_columns), std::min(least_rows, m), m),
      tiling.tile.rows);
}

// Each strip of B passes all rows of a block, so the cache holds those, and any sums that they carry.
void fit_rows_to_cache(ProductBlocks& blocks, const Gemm& gemm, const Machine& machine) {
  constexpr std::int64_t kFewestRows = 64;           // that repay reading all of B again
  constexpr std::int64_t kMostCarriedColumns = 256;  // enough to repay fetching a pass's part of A
  const std::int64_t room = machine.l2_bytes / (blocks.pass_count == 1 ? 2 : 4);
  const std::int64_t rows = room / (blocks.pass_length * size_of(gemm.a().dtype));
  blocks.block_rows = blocks.call_rows =
      even_block(gemm.extent(kM), std::max(rows, kFewestRows), blocks.tile_rows);
  if (blocks.pass_count > 1)
    blocks.block_columns = even_block(gemm.extent(kN), kMostCarriedColumns, blocks.tile_columns);
}

// A tile would write a part of one line in each column of a column-major result, and come back for the rest
// only after it has been evicted. So rows are gathered until they fill whole lines, and then transposed.
void gather_rows_for_transposing(ProductBlocks& blocks, const Gemm& gemm) {
  constexpr std::int64_t kShortestSum = 128;  // that hides the further pass over the results
  const Strided& c = gemm.c();
  const std::int64_t rows = std::lcm<std::int64_t>(blocks.tile_rows, kernels::kLineBytes / size_of(c.dtype));
  if (blocks.tiling.residence != Residence::kBlocked || gemm.sum_length() < kShortestSum ||
      gemm.extent(kM) < rows || !kernels::is_transposed(c.dtype, c.strides[kM], c.strides[kN]))
    return;
  blocks.finishes_apart = true;
  blocks.call_rows = round_up(blocks.call_rows, rows);
}

void make_room_for_carry(ProductBlocks& blocks, const Machine& machine) {
  const std::int64_t most_rows = 2 * machine.l2_bytes / blocks.carry_row_bytes(blocks.block_columns);
  blocks.block_rows =
      even_block(blocks.extents[kM], most_rows, blocks.finishes_apart ? blocks.call_rows : blocks.tile_rows);
  blocks.call_rows = std::min(blocks.call_rows, blocks.block_rows);
}

}  // namespace

ProductBlocks choose_blocks(const Gemm& gemm, const Tiling& tiling, const Machine& machine) {
  // More would not stay in the cache, nor in the pool of scratch, from one call to the next.
  constexpr std::int64_t kMostShareableBytes = 8 << 20;
  const auto extents = std::span(gemm.loops.extents).first(gemm.dims);
  ProductBlocks blocks{{extents.begin(), extents.end()},
                       gemm.items(),
                       gemm.b_format.is_quantized() ? gemm.b_format.depth() : 1,
                       tiling};
  const bool takes_whole_matrices = tiling.tile.kind == kernels::Tile::Kind::kLanes;
  blocks.tile_rows = takes_whole_matrices ? gemm.extent(kM) : tiling.tile.rows;
  blocks.tile_columns = takes_whole_matrices ? gemm.extent(kN) : tiling.tile.columns;
  blocks.block_rows = blocks.call_rows = round_up(gemm.extent(kM), blocks.tile_rows);
  blocks.block_columns = round_up(gemm.extent(kN), blocks.tile_columns);
  blocks.carry_dtype = ir::storage_type(gemm.sum_type);
  blocks.shareable_bytes = std::min(machine.l3_bytes / 4, kMostShareableBytes);
  cut_into_passes(blocks);
  if (gemm.b_format.is_quantized()) {
    fit_rows_to_cache(blocks, gemm, machine);
    return blocks;
  }
  if (!tiling.is_plain()) fit_to_cache(blocks, gemm, machine);
  blocks.finishes_apart = blocks.chunks > 1;
  if (blocks.chunks > 1) return blocks;
  gather_rows_for_transposing(blocks, gemm);
  if (blocks.pass_count > 1) make_room_for_carry(blocks, machine);
  return blocks;
}

ProductBlocks::PassKind ProductBlocks::kind_of_pass(std::int64_t index) const {
  return {index % chunk_passes == 0, chunks == 1 && index + 1 == pass_count, length_of(index) < pass_length};
}

std::int64_t ProductBlocks::length_before(std::int64_t pass) const {
  const std::int64_t along = passes_along_dim();
  return pass < along ? pass * pass_length : pass / along * extents[pass_dim] + pass % along * pass_length;
}

std::int64_t ProductBlocks::totals_offset(std::int64_t columns) const {
  return round_up(columns * size_of(carry_dtype), kernels::kLineBytes);
}

std::int64_t ProductBlocks::carry_row_bytes(std::int64_t columns) const {
  return spread_stride(totals_offset(columns) + (needs_totals() ? columns * size_of(DType::kF64) : 0));
}

}  // namespace shapejit::plan
