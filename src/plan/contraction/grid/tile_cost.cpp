#include "plan/contraction/grid/tile_cost.hpp"

#include <algorithm>

#include <cmath>
#include <cstdlib>

#include "plan/estimates.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;

// All in cycles.

constexpr double kEachLoad =
    0.06;  // never quite free, so of two tiles that keep the units busy the leaner wins
constexpr double kEachShuffle = 0.25;
constexpr double kEachLineFilled = 1.5;  // from the second-level cache
constexpr double kEachRunFilled = 1.5;
constexpr double kEachTile = 20;
constexpr double kEachTermCompiled = 2;  // as if it ran a few hundred times
constexpr double kEachTermDecoded = 0.4;
// The terms whose instructions stay in the processor's cache of decoded ones.
constexpr double kCachedTerms = 2500;

std::array<double, 3> shape_of(const kernels::Tile& tile) {
  return {real(tile.items / tile.lane_items), real(tile.rows), real(divide_up(tile.columns, tile.lanes))};
}

}  // namespace

double GridTileCost::taps_of(const GridTiling& tiling) const {
  return real(work_.loops.points(work_.loops.rank() - tiling.tile.tap_dims, work_.loops.rank()));
}

// For one tap.
double GridTileCost::vectors_of(const GridTiling& tiling, const Shape& shape, int factor) const {
  double vectors = factor < work_.factors ? 1 : 0;
  for (const int dim : {kBatch, kM, kN})
    vectors *= vectors > 0 && work_.stride(factor, tiling.dims[dim]) != 0 ? shape[dim] : 1;
  return vectors;
}

double GridTileCost::vectors_in_step(const GridTiling& tiling, const Shape& shape, int factor) const {
  if (factor == 1 && tiling.tile.reloads_b) return taps_of(tiling) * shape[kBatch] * shape[kM] * shape[kN];
  double vectors = taps_of(tiling) * vectors_of(tiling, shape, factor);
  for (const int dim : {kBatch, kM}) {
    const ir::Window* window = work_.window_along(tiling.dims[dim]);
    if (factor != 0 || !tiling.tile.slides || window == nullptr ||
        window->tap < work_.loops.rank() - tiling.tile.tap_dims)
      continue;
    const double taps = real(work_.extent(window->tap));
    const double positions = real(window->step) * (shape[dim] - 1) + real(window->dilation) * (taps - 1) + 1;
    vectors *= std::min(1.0, positions / (taps * shape[dim]));
  }
  return vectors;
}

int GridTileCost::factor_with_more_vectors(const GridTiling& tiling) const {
  const Shape shape = shape_of(tiling.tile);
  return vectors_of(tiling, shape, 1) > vectors_of(tiling, shape, 0) ? 1 : 0;
}

int GridTileCost::registers_for(const GridTiling& tiling) const {
  const kernels::Tile& tile = tiling.tile;
  const Shape shape = shape_of(tile);
  double held = vectors_of(tiling, shape, 1 - tile.streamed_factor);
  if (tile.slides) held = tile.reloads_b ? 1 : held * taps_of(tiling);
  double temporaries = ir::is_float(work_.sum_type) && !work_.fold ? 1 : 4;
  for (int factor = 0; factor < work_.factors; ++factor)
    temporaries += moves_to_load(tiling, factor).shuffles > 0 ? 2 : 0;
  const ir::Window* along_lanes = work_.window_along(tiling.dims[kN]);
  if (!machine_.target.avx512() && along_lanes != nullptr && work_.clips(*along_lanes)) temporaries += 2;
  return static_cast<int>(shape[kBatch] * shape[kM] * shape[kN] + held + temporaries);
}

// Of a factor's vectors, which may then straddle two lines.
double GridTileCost::misaligned_part(const GridTiling& tiling, int factor) const {
  if (factor == 0 && work_.window_along(tiling.dims[kN]) != nullptr) return 1;
  const std::int64_t vector_bytes = std::int64_t{tiling.tile.lanes} * work_.element_bytes(factor);
  const auto is_odd = [&](int dim) { return work_.stride(factor, dim) % vector_bytes != 0; };
  return (tiling.tile.rows > 1 && is_odd(tiling.dims[kM])) || is_odd(work_.loops.rank() - 1) ? 0.5 : 0;
}

GridTileCost::Moves GridTileCost::moves_to_load(const GridTiling& tiling, int factor) const {
  const kernels::Tile& tile = tiling.tile;
  if (tiling.packs[factor]) return {};
  const int size = work_.element_bytes(factor);
  const double converting = size < work_.sum_bytes() ? 1 : 0;
  const int columns = std::min(tile.columns, tile.lanes);
  const std::int64_t along = columns > 1 ? work_.stride(factor, tiling.dims[kN]) : 0;
  const std::int64_t across = tile.lane_items > 1 ? work_.stride(factor, tiling.dims[kBatch]) : 0;
  if (along == 0 && across == 0) return {1, converting};
  const double misaligned = misaligned_part(tiling, factor);
  const bool is_contiguous =
      (along == size || columns == 1) && (tile.lane_items == 1 || across == columns * size);
  if (is_contiguous) return {1 + misaligned * tile.lanes * size / kernels::kLineBytes, converting};
  const double span =
      real(std::abs(along)) * (columns - 1) + real(std::abs(across)) * (tile.lane_items - 1) + size;
  const double pieces = std::min(std::ceil(span / (tile.lanes * size)), real(columns * tile.lane_items));
  return {pieces * (1 + misaligned), pieces * (1 + converting)};
}

GridTileCost::Moves GridTileCost::moves_to_store(const GridTiling& tiling) const {
  const kernels::Tile& tile = tiling.tile;
  const int size = work_.element_bytes(work_.output);
  const double columns = std::min(tile.columns, tile.lanes);
  if (work_.stride(work_.output, tiling.dims[kN]) == size || columns * tile.lane_items == 1) return {};
  const int side = 16 / work_.sum_bytes();
  if (tile.rows > 1 && tile.lane_items == 1 && work_.stride(work_.output, tiling.dims[kM]) == size) {
    const double part_filled = real(kernels::round_up(tile.rows, side)) / tile.rows;
    return {part_filled * columns / side, part_filled * (2 + columns / side)};
  }
  return {columns * tile.lane_items, columns * tile.lane_items};
}

// Whether the lines that a step reads of it, and that the next steps need again, fall into too few sets.
bool GridTileCost::evicts_itself(const GridTiling& tiling, int factor) const {
  const int innermost_loop = std::max(work_.kept, work_.loops.rank() - tiling.tile.tap_dims - 1);
  if (tiling.packs[factor] || std::abs(work_.stride(factor, innermost_loop)) >= kernels::kLineBytes)
    return false;
  double in_one_set = 1;
  for (const int dim : {kBatch, kM}) {
    const std::int64_t stride = work_.stride(factor, tiling.dims[dim]);
    const double sets = real(kernels::kPageBytes / cache_span_of(stride));
    if (stride != 0) in_one_set *= std::max(1.0, real(tiling.tile_extents()[dim]) / sets);
  }
  return in_one_set > real(machine_.l1_bytes / kernels::kPageBytes) - 2;
}

double GridTileCost::step_cycles(const GridTiling& tiling, const Shape& shape) const {
  const double slot = machine_.core->slots_for(tiling.tile.lanes * work_.sum_bytes());
  const double each_term = work_.fold == ir::Op::kMax || !ir::is_float(work_.sum_type) ? 2 : 1;
  const double terms = taps_of(tiling) * shape[kBatch] * shape[kM] * shape[kN];
  double loads = 0;
  double shuffles = 0;
  for (int factor = 0; factor < work_.factors; ++factor) {
    const Moves moves = moves_to_load(tiling, factor);
    const double vectors = vectors_in_step(tiling, shape, factor);
    // Two loads of whole vectors in every cycle are more than a core keeps up.
    constexpr double kSlotsOfAReload = 1.4;
    const bool reloads = factor == 1 && tiling.tile.reloads_b && work_.stride(factor, tiling.dims[kN]) != 0;
    loads += vectors * ((reloads ? kSlotsOfAReload : 1) * moves.accesses +
                        (evicts_itself(tiling, factor) ? 2 * kEachLineFilled : 0));
    shuffles += vectors * moves.shuffles;
  }
  return std::max({slot * each_term * terms / 2, slot * loads / 2, slot * shuffles,
                   kFmaLatency * taps_of(tiling)}) +
         kEachLoad * loads + kEachShuffle * shuffles;
}

// For a whole tile.
double GridTileCost::filling_cycles(const GridTiling& tiling, const Shape& shape) {
  for (const int dim : {kBatch, kM, kN}) {
    if (tiling.dims[dim] != Loops::kUnit) box_[tiling.dims[dim]] = tiling.tile_extents()[dim];
  }
  double cycles = 0;
  for (int factor = 0; factor < work_.factors; ++factor) {
    if (tiling.packs[factor]) {
      const int lanes = work_.stride(factor, tiling.dims[kN]) != 0 ? tiling.tile.lanes : 1;
      cycles += kEachLineFilled * vectors_of(tiling, shape, factor) * sum_length_ * lanes *
                work_.sum_bytes() / kernels::kLineBytes;
    } else {
      const Footprint footprint = footprints_.of(factor, box_);
      cycles += kEachLineFilled * footprint.lines + kEachRunFilled * footprint.runs;
    }
  }
  std::fill_n(box_.begin(), work_.kept, 1);
  return cycles;
}

double GridTileCost::operator()(const GridTiling& tiling) {
  constexpr double kFillingThatShows = 0.15;
  const kernels::Tile& tile = tiling.tile;
  const std::array<std::int64_t, 3> units{tile.lane_items, 1, std::min(tile.lanes, tile.columns)};
  // Tiles are cut evenly, so one of the mean size stands for all.
  Shape shape{};
  double tiles = results_;
  double kinds = 1;  // of tile, each with its own code
  for (const int dim : {kBatch, kM, kN}) {
    const std::int64_t extent = work_.extent(tiling.dims[dim]);
    const double count = real(divide_up(extent, tiling.tile_extents()[dim]));
    shape[dim] = real(divide_up(extent, units[dim])) / count;
    tiles *= count / real(extent);
    const ir::Window* window = work_.window_along(tiling.dims[dim]);
    const bool has_edges = window != nullptr && work_.clips(*window);
    kinds *= std::min(count, (has_edges ? 3.0 : 1.0) + (extent % tiling.tile_extents()[dim] != 0 ? 1 : 0));
  }
  const double sums = shape[kBatch] * shape[kM] * shape[kN];
  const double summing = sum_length_ / taps_of(tiling) * step_cycles(tiling, shape);
  const double filling = filling_cycles(tiling, shape);
  const Moves store = moves_to_store(tiling);
  const double terms = sums * taps_of(tiling);
  const double decoding = kEachTermDecoded * terms * std::max(0.0, 1 - kCachedTerms / (kinds * terms));
  return tiles * (std::max(summing, filling) + kFillingThatShows * std::min(summing, filling) +
                  sums * (store.accesses + store.shuffles / 2) + kEachTile + decoding) +
         kEachTermCompiled * kinds * terms;
}

}  // namespace shapejit::plan
