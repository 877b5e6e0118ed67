#include "plan/contraction/grid/tiles.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <utility>

#include "ir/powers_of_two.hpp"
#include "plan/contraction/grid/tile_cost.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;

// In one step of a tile. Longer code would not stay in the processor's cache of decoded instructions.
constexpr int kMostTerms = 800;
constexpr std::size_t kMostDimsTried = 6;

// The best tile of each is kept, since the width decides how a tile meets the farther caches.
enum TileWidth : std::uint8_t { kNarrowTile, kMiddlingTile, kWideTile, kTileWidths };

TileWidth width_of(const kernels::Tile& tile) {
  const std::int64_t vectors = divide_up(tile.columns, tile.lanes);
  if (vectors == 1) return kNarrowTile;
  return vectors < 4 ? kMiddlingTile : kWideTile;
}

class GridTileSearch {
 public:
  GridTileSearch(const Summation& summation, const Footprints& footprints, const Machine& machine)
      : work_(summation),
        machine_(machine),
        cost_(summation, footprints, machine),
        full_lanes_(machine.target.vector_bytes() / summation.sum_bytes()) {}

  std::vector<GridTiling> run() && {
    const std::vector<int> dims = dims_worth_trying();
    for (const int n : dims_for_vectors()) {
      std::vector<int> others = dims;
      std::erase(others, n);
      others.push_back(Loops::kUnit);
      for (std::size_t i = 0; i < others.size(); ++i) {
        for (const int second : std::span(others).subspan(i + 1)) try_dims(others[i], second, n);
      }
      try_dims(Loops::kUnit, Loops::kUnit, n);
    }
    std::ranges::sort(found_, {}, [](const GridTiling& each) {
      return std::tie(each.cycles, each.dims, each.packs, each.tile.columns);
    });
    return std::move(found_);
  }

 private:
  // Those along which some operand lies close together. With none, a tile has one column.
  std::vector<int> dims_for_vectors() const {
    std::vector<int> dims{Loops::kUnit};
    const auto add = [&](int dim) {
      if (std::ranges::count(dims, dim) == 0) dims.push_back(dim);
    };
    add(work_.closest_dim(work_.output, 0, work_.kept));
    for (int factor = 0; factor < work_.factors; ++factor) add(work_.closest_dim(factor, 0, work_.kept));
    return dims;
  }

  // The longest.
  std::vector<int> dims_worth_trying() const {
    std::vector<int> dims = dims_between(0, work_.kept);
    std::erase_if(dims,
                  [&](int dim) { return work_.extent(dim) == 1 && work_.window_along(dim) == nullptr; });
    std::ranges::sort(dims, {}, [&](int dim) { return std::pair(-work_.extent(dim), dim); });
    dims.resize(std::min(dims.size(), kMostDimsTried));
    return dims;
  }

  // A tile can leave out padding only along its own dimensions, and only if it unrolls their taps.
  std::optional<int> tap_dims_for(const std::array<int, 3>& dims) const {
    const auto is_in_tile = [&](const ir::Window& window) {
      return std::ranges::count(dims, window.axis) > 0;
    };
    int first = work_.loops.rank();
    for (std::int64_t taps = 1; first > work_.kept; --first) {
      const ir::Window* window = work_.window_with_tap(first - 1);
      taps *= work_.extent(first - 1);
      if (window == nullptr || taps > kMostUnrolledTaps || (work_.clips(*window) && !is_in_tile(*window)))
        break;
    }
    for (const ir::Window& window : work_.windows) {
      if (window.tap < first && is_in_tile(window) && work_.clips(window)) return std::nullopt;
    }
    return work_.loops.rank() - first;
  }

  // Whether reading it in place could be slower than reading a copy.
  bool may_gain_from_packing(int factor, int n) const {
    constexpr std::int64_t kNearBytes = 256;
    if (work_.fold || (factor == 0 && !work_.windows.empty())) return false;
    const std::int64_t step = std::abs(work_.stride(factor, work_.loops.rank() - 1));
    const int size = work_.element_bytes(factor);
    if (size < work_.sum_bytes()) return true;
    return work_.stride(factor, n) != 0 ? work_.stride(factor, n) != size || step > kNearBytes : step > size;
  }

  // A prologue runs only while its factor is packed.
  bool is_worth_trying(bool packs, int factor, int n) const {
    return work_.prologues[factor] != nullptr ? packs : !packs || may_gain_from_packing(factor, n);
  }

  // Only rows can be transposed for a store, and only items can share a vector.
  void try_dims(int first, int second, int n) {
    const auto continues_vector = [&](int dim) {
      return dim != Loops::kUnit && work_.window_along(dim) == nullptr &&
             2 * work_.extent(n) <= full_lanes_ &&
             work_.stride(work_.output, dim) == work_.extent(n) * work_.stride(work_.output, n);
    };
    const bool swaps =
        continues_vector(first) || work_.stride(work_.output, second) == work_.element_bytes(work_.output);
    GridTiling tiling{.dims = {swaps ? first : second, swaps ? second : first, n},
                      .tile = {.kind = kernels::Tile::Kind::kGrid}};
    const std::optional<int> tap_dims = tap_dims_for(tiling.dims);
    if (!tap_dims) return;
    tiling.tile.tap_dims = *tap_dims;
    const int most_lane_items =
        continues_vector(tiling.dims[kBatch])
            ? static_cast<int>(std::min(full_lanes_ / work_.extent(n), work_.extent(tiling.dims[kBatch])))
            : 1;
    for (const bool packs_a : {false, true}) {
      for (const bool packs_b : {false, true}) {
        if (!is_worth_trying(packs_a, 0, n) || !is_worth_trying(packs_b, 1, n)) continue;
        tiling.packs = {packs_a, packs_b};
        best_ = {};
        try_shapes(tiling, 1);
        if (most_lane_items > 1) try_shapes(tiling, most_lane_items);
        for (const std::optional<GridTiling>& best : best_) {
          if (best) found_.push_back(*best);
        }
      }
    }
  }

  void try_shapes(GridTiling tiling, int lane_items) {
    // Where N changes, each width of a last tile takes a kernel.
    const int most_vectors =
        tiling.dims[kN] != Loops::kUnit && work_.loops.extents[tiling.dims[kN]].changes ? 4 : 8;
    kernels::Tile& tile = tiling.tile;
    const std::int64_t batch = work_.extent(tiling.dims[kBatch]);
    const std::int64_t n = work_.extent(tiling.dims[kN]);
    const auto taps =
        static_cast<int>(work_.loops.points(work_.loops.rank() - tile.tap_dims, work_.loops.rank()));
    const int most_sums = std::clamp(kMostTerms / taps, 1, machine_.target.vector_registers() - 2);
    tile.lane_items = lane_items;
    tile.lanes =
        static_cast<int>(std::clamp<std::int64_t>(power_of_two_at_least(n * lane_items), 4, full_lanes_));
    for (int vectors = 1; vectors <= std::min(most_vectors, most_sums); ++vectors) {
      if (even_block(divide_up(n, tile.lanes), vectors) != vectors) continue;
      tile.columns = static_cast<int>(std::min<std::int64_t>(n, std::int64_t{vectors} * tile.lanes));
      for (int groups = 1; groups * vectors <= most_sums; ++groups) {
        if (even_block(divide_up(batch, lane_items), groups) != groups) continue;
        tile.items = groups * lane_items;
        try_rows(tiling, most_sums / (groups * vectors));
      }
    }
  }

  // The tallest tile that fits, and shorter ones, which may hold more of their factors or fewer lines.
  void try_rows(GridTiling& tiling, int most_rows) {
    constexpr int kFittingTried = 3;
    const std::int64_t m = work_.extent(tiling.dims[kM]);
    int fitting = 0;
    for (int rows = most_rows; rows >= 1 && fitting < kFittingTried; rows = tiling.tile.rows - 1) {
      tiling.tile.rows = static_cast<int>(even_block(m, rows));
      fitting += try_orders(tiling) ? 1 : 0;
    }
  }

  // False if the registers hold it in no order.
  bool try_orders(GridTiling& tiling) {
    bool fits = false;
    for (const auto& [slides, reloads_b] : {std::pair(false, false), {true, false}, {true, true}}) {
      if (slides && (tiling.tile.tap_dims == 0 || (reloads_b && work_.fold))) break;
      tiling.tile.slides = slides;
      tiling.tile.reloads_b = reloads_b;
      tiling.tile.streamed_factor = slides ? 0 : cost_.factor_with_more_vectors(tiling);
      const bool is_least = !slides && tiling.tile.items == tiling.tile.lane_items && tiling.tile.rows == 1 &&
                            tiling.tile.columns <= tiling.tile.lanes;
      if (!is_least && cost_.registers_for(tiling) > machine_.target.vector_registers()) continue;
      fits = true;
      tiling.cycles = cost_(tiling);
      std::optional<GridTiling>& best = best_[width_of(tiling.tile)];
      if (!best || tiling.cycles < best->cycles) best = tiling;
    }
    return fits;
  }

  const Summation& work_;
  const Machine& machine_;
  GridTileCost cost_;
  int full_lanes_;
  std::array<std::optional<GridTiling>, kTileWidths> best_;
  std::vector<GridTiling> found_;
};

}  // namespace

std::vector<GridTiling> list_grid_tilings(const Summation& summation, const Footprints& footprints,
                                          const Machine& machine) {
  return GridTileSearch(summation, footprints, machine).run();
}

}  // namespace shapejit::plan
