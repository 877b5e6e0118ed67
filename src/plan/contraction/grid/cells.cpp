#include "plan/contraction/grid/cells.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <optional>
#include <ranges>

#include "plan/contraction/grid/traffic.hpp"
#include "plan/estimates.hpp"
#include "plan/units.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;

constexpr double kLeastCyclesOfACell = 3000;

class CellSearch {
 public:
  CellSearch(const Summation& summation, const Footprints& footprints, const GridTiling& tiling,
             const Machine& machine)
      : work_(summation), footprints_(footprints), machine_(machine), cells_{tiling} {}

  Cells run() && {
    grow_cell();
    const GridTraffic::Setting setting{work_,
                                       footprints_,
                                       tiling_,
                                       machine_,
                                       {widen_copy(0), widen_copy(1)},
                                       caches_left_by(footprints_.bytes_in(box_of_all(work_)))};
    const GridTraffic traffic = order_loops(order_kernel_loops(GridTraffic(setting)));
    const double cells = work_.results() / results_in(cell_);
    // Threads cannot share a few cells evenly.
    constexpr double kIdleCells = 0.5;
    cells_.cycles = traffic.cycles() + kCyclesOfACall * cells +
                    kIdleCells * std::max(0.0, tiling_.cycles / cells - kLeastCyclesOfACell);
    return std::move(cells_);
  }

 private:
  int caches_left_by(double bytes) const {
    if (bytes > real(machine_.l3_bytes) / 2) return 3;
    return bytes > real(machine_.l2_bytes) ? 2 : 1;
  }

  // The rest of the second-level cache is for what the next cells share or prefetch.
  bool fits_a_cell(const Box& box) const { return footprints_.bytes_in(box) <= real(machine_.l2_bytes) / 3; }

  // In lines. Finding a run takes as long as fetching a few, and a line that is written goes both ways.
  double fetching_of(const Box& box) const {
    constexpr double kLinesOfARun = 4;
    double lines = 0;
    for (int operand = 0; operand < std::ssize(work_.loops.operands); ++operand) {
      const Footprint footprint = footprints_.of(operand, box);
      lines += (footprint.lines + kLinesOfARun * footprint.runs) * (operand >= work_.output ? 2 : 1);
    }
    return lines;
  }

  double results_in(const Box& box) const {
    double results = 1;
    for (int dim = 0; dim < work_.kept; ++dim) results *= real(box[dim]);
    return results;
  }

  // A copy is read in the order in which it lies only if one tile spans its columns.
  bool is_too_wide_to_pack(const Box& box) const {
    const int n = tiling_.dims[kN];
    const auto moves = [&](int factor) { return tiling_.packs[factor] && work_.stride(factor, n) != 0; };
    return (moves(0) || moves(1)) && box[n] > tiling_.tile.columns &&
           real(box[n]) * work_.sum_length() * work_.sum_bytes() > real(machine_.l1_bytes) / 2;
  }

  // Each length of a last cell has a kernel, so those along an extent that changes are short.
  std::int64_t longest_cell(int dim) const {
    constexpr std::int64_t kShort = 32;
    return work_.loops.extents[dim].changes ? kShort : INT64_MAX;
  }

  // Each edge of a window that is cut takes a kernel of its own.
  bool is_better_whole(int dim) const {
    constexpr std::int64_t kMostGrowth = 4;
    Box grown = cell_;
    grown[dim] = work_.extent(dim);
    return work_.window_along(dim) != nullptr &&
           grown[dim] <= std::min(kMostGrowth * cell_[dim], longest_cell(dim)) && fits_a_cell(grown);
  }

  // From one tile, it doubles along whichever dimension then fetches the least for each result.
  void grow_cell() {
    const double most_results =
        work_.results() * std::max(1.0 / kPiecesOfLongWork, kLeastCyclesOfACell / tiling_.cycles);
    for (const int dim : {kBatch, kM, kN}) {
      const int along = tiling_.dims[dim];
      if (along == Loops::kUnit) continue;
      cell_[along] = std::min(work_.extent(along), tiling_.tile_extents()[dim]);
    }
    for (bool grew = true; grew && results_in(cell_) < most_results;) {
      std::optional<Box> best;
      double least = HUGE_VAL;
      for (const int dim : {kN, kM, kBatch}) {
        const int along = tiling_.dims[dim];
        if (along == Loops::kUnit || cell_[along] == work_.extent(along) ||
            2 * cell_[along] > longest_cell(along))
          continue;
        Box grown = cell_;
        grown[along] = std::min(work_.extent(along), 2 * cell_[along]);
        const double lines = fetching_of(grown) / results_in(grown);
        if (lines >= least || !fits_a_cell(grown) || is_too_wide_to_pack(grown)) continue;
        least = lines;
        best = std::move(grown);
      }
      grew = best.has_value();
      if (grew) cell_ = std::move(*best);
    }
    for (const int dim : {kBatch, kM, kN}) {
      const int along = tiling_.dims[dim];
      if (along != Loops::kUnit && is_better_whole(along)) cell_[along] = work_.extent(along);
      if (along != Loops::kUnit && cell_[along] < work_.extent(along))
        cell_[along] = even_block(work_.extent(along), cell_[along], tiling_.tile_extents()[dim]);
      cells_.extents[dim] = along == Loops::kUnit ? 1 : cell_[along];
    }
  }

  // A copy takes in further dimensions while it is small, and first those that let it use whole lines.
  Box widen_copy(int factor) {
    Box box = cell_;
    if (!tiling_.packs[factor]) return box;
    double bytes = work_.sum_bytes();
    std::vector<int> dims;
    for (int dim = 0; dim < work_.loops.rank(); ++dim) {
      if (work_.stride(factor, dim) == 0) continue;
      bytes *= real(box[dim]);
      if (dim < work_.kept && std::ranges::count(tiling_.dims, dim) == 0 && !work_.loops.extents[dim].changes)
        dims.push_back(dim);
    }
    std::ranges::sort(dims, {}, [&](int dim) { return std::abs(work_.stride(factor, dim)); });
    for (const int dim : dims) {
      bytes *= real(work_.extent(dim));
      const bool fills_lines = std::abs(work_.stride(factor, dim)) < kernels::kLineBytes;
      if (bytes > real(machine_.l2_bytes) / (fills_lines ? 2 : 8)) break;
      box[dim] = work_.extent(dim);
      cells_.also_packed[factor].push_back(dim);
    }
    return box;
  }

  GridTraffic order_kernel_loops(const GridTraffic& of_tile) {
    std::optional<GridTraffic> best;
    std::array order{kBatch, kM, kN};
    const auto is_loop = [&](int dim) { return cells_.extents[dim] > tiling_.tile_extents()[dim]; };
    do {
      if (!std::ranges::is_partitioned(order, is_loop)) continue;
      GridTraffic traffic = of_tile;
      for (const int dim : order | std::views::reverse | std::views::filter(is_loop))
        traffic = traffic.around(tiling_.dims[dim], cells_.extents[dim]);
      if (best && traffic.cycles() >= best->cycles()) continue;
      best = std::move(traffic);
      cells_.order = order;
    } while (std::ranges::next_permutation(order).found);
    return best.value();
  }

  // An order of loops, from the innermost, and what it costs.
  struct Nesting {
    std::vector<int> loops;
    GridTraffic traffic;

    double cycles_of_a_result() const { return traffic.cycles() / traffic.results(); }
  };

  Nesting with_loop(const Nesting& inner, int dim) const {
    Nesting outer{inner.loops, inner.traffic.around(dim, work_.extent(dim))};
    outer.loops.push_back(dim);
    return outer;
  }

  // The cheapest that `extend` makes from one of the loops that are left. Of equals, the first.
  Nesting cheapest_of(const Nesting& inner, std::span<const int> loops, const auto& extend) const {
    constexpr double kNoDifference = 0.9999;
    std::optional<Nesting> best;
    for (const int dim : loops) {
      if (std::ranges::count(inner.loops, dim) > 0) continue;
      Nesting outer = extend(with_loop(inner, dim));
      if (!best || outer.cycles_of_a_result() < kNoDifference * best->cycles_of_a_result())
        best = std::move(outer);
    }
    return best.value_or(inner);
  }

  // Each loop is the one after which a result costs the least. The innermost may fill the cache for all the
  // others, so it is judged by the whole nest.
  GridTraffic order_loops(const GridTraffic& of_cell) {
    std::vector<int> loops = dims_between(0, work_.kept);
    std::erase_if(loops, [&](int dim) { return cell_[dim] == work_.extent(dim) && !needs_a_loop(dim); });
    std::ranges::sort(loops, {},
                      [&](int dim) { return std::pair(std::abs(work_.stride(work_.output, dim)), dim); });
    const Nesting best = cheapest_of({{}, of_cell}, loops, [&](Nesting nest) {
      while (nest.loops.size() < loops.size()) nest = cheapest_of(nest, loops, std::identity());
      return nest;
    });
    cells_.loops = best.loops;
    return best.traffic;
  }

  // The runner leaves out the padding of a window that the tiles do not span, even if it has one index.
  bool needs_a_loop(int dim) const {
    return work_.window_along(dim) != nullptr && std::ranges::count(tiling_.dims, dim) == 0;
  }

  const Summation& work_;
  const Footprints& footprints_;
  const Machine& machine_;
  Cells cells_;
  const GridTiling& tiling_ = cells_.tiling;
  Box cell_ = box_of_one_result(work_);
};

}  // namespace

std::int64_t Cells::extent_along(int dim) const {
  const auto* const found = std::ranges::find(tiling.dims, dim);
  return found != tiling.dims.end() ? extents[found - tiling.dims.begin()] : 1;
}

Cells choose_cells(const Summation& summation, const Machine& machine) {
  const Footprints footprints(summation);
  constexpr int kMostTilingsTried = 32;
  std::optional<Cells> best;
  int tried = 0;
  for (const GridTiling& tiling : list_grid_tilings(summation, footprints, machine)) {
    if (best && (tiling.cycles >= best->cycles || ++tried == kMostTilingsTried)) break;
    Cells cells = CellSearch(summation, footprints, tiling, machine).run();
    if (!best || cells.cycles < best->cycles) best = std::move(cells);
  }
  return std::move(best).value();
}

}  // namespace shapejit::plan
