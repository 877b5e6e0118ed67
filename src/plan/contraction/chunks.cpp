#include "plan/contraction/chunks.hpp"

#include <algorithm>
#include <span>

#include "plan/estimates.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::round_up;

constexpr std::int64_t kFewestTermsInChunk = 64;

std::int64_t count_tiles(const Gemm& gemm, const kernels::Tile& tile) {
  if (tile.kind == kernels::Tile::Kind::kLanes) return divide_up(gemm.items(), tile.items);
  return gemm.items() * divide_up(gemm.extent(kM), tile.rows) * divide_up(gemm.extent(kN), tile.columns);
}

// The outermost summed dimension that gives enough passes, with those around it.
int dim_to_cut(std::span<const std::int64_t> extents, std::int64_t chunks) {
  int dim = static_cast<int>(extents.size()) - 1;
  while (dim > kK && ops::element_count(extents.subspan(dim)) < chunks) --dim;
  return dim;
}

// Shortens the passes until each chunk can have the same number.
std::int64_t length_for_chunks(const ProductBlocks& blocks, std::int64_t outer_points) {
  // Whole steps of K, for any tile and any family.
  const std::int64_t step = blocks.tiling.tile.kind == kernels::Tile::Kind::kDot ? 128 : 16;
  const std::int64_t passes =
      round_up(blocks.passes_along_dim(), divide_up(blocks.tiling.chunks, outer_points));
  const std::int64_t extent = blocks.extents[blocks.pass_dim];
  if (blocks.pass_dim != kK) return std::max<std::int64_t>(1, extent / passes);
  return std::min(blocks.pass_length, round_up(divide_up(extent, passes), step));
}

}  // namespace

double estimate_nanoseconds(const Gemm& gemm, const Tiling& tiling, const Machine& machine) {
  const auto bytes =
      static_cast<double>(gemm.bytes_of(Gemm::kA) + gemm.bytes_of(Gemm::kB) + gemm.bytes_of(gemm.output));
  const auto items = static_cast<double>(gemm.items());
  return std::max(tiling.cycles / kCyclesPerNanosecond * items, machine.nanoseconds_to_move(bytes * items));
}

std::int64_t count_chunks(const Gemm& gemm, const Tiling& tiling, const Machine& machine) {
  const std::int64_t most = gemm.sum_length() / kFewestTermsInChunk;
  if (most < 2) return 1;
  const double nanoseconds = estimate_nanoseconds(gemm, tiling, machine);
  const std::int64_t tiles = count_tiles(gemm, tiling.tile);
  // A piece is one tile's part of a chunk. Short work gets only pieces that are worth a thread.
  const std::int64_t wanted = nanoseconds >= kLongWorkNanoseconds
                                  ? divide_up(kPiecesOfLongWork, tiles)
                                  : static_cast<std::int64_t>(nanoseconds / kMinParallelNanoseconds) / tiles;
  return std::clamp<std::int64_t>(wanted, 1, most);
}

void cut_into_passes(ProductBlocks& blocks) {
  Tiling& tiling = blocks.tiling;
  // A tile that packs nothing walks all the summed dimensions by itself.
  blocks.pass_dim = tiling.is_plain() ? dim_to_cut(blocks.extents, tiling.chunks) : kK;
  blocks.pass_length = blocks.pass_dim == kK ? tiling.block_length : blocks.extents[blocks.pass_dim];
  const std::int64_t outer_points =
      ops::element_count(std::span(blocks.extents).subspan(blocks.pass_dim + 1));
  if (tiling.chunks > 1) blocks.pass_length = length_for_chunks(blocks, outer_points);
  if (blocks.pass_dim == kK) tiling.block_length = blocks.pass_length;

  blocks.pass_count = blocks.passes_along_dim() * outer_points;
  // Only outer products can carry sums from pass to pass, so a plain tiling has a chunk for each.
  blocks.chunk_passes =
      tiling.is_plain() ? 1
                        : std::max<std::int64_t>(1, (blocks.pass_count + tiling.chunks / 2) / tiling.chunks);
  blocks.chunks = divide_up(blocks.pass_count, blocks.chunk_passes);
}

}  // namespace shapejit::plan
