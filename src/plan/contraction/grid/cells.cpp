#include "plan/contraction/grid/cells.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "plan/contraction/tile_cost.hpp"
#include "plan/units.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using Box = std::vector<std::int64_t>;

// The cycles that memory beyond the second-level cache adds to the arithmetic.
struct FarCosts {
  double line;
  double run;  // before the processor has found the stream
};
constexpr FarCosts kFromL3{1.5, 6};
constexpr FarCosts kFromMemory{5, 25};

constexpr double kCyclesOfACall = 60;
constexpr double kLeastCyclesOfACell = 3000;

class CellSearch {
 public:
  CellSearch(const Contraction& contraction, const Footprints& footprints, const GridTiling& tiling,
             const Machine& machine)
      : work_(contraction), footprints_(footprints), machine_(machine), cells_{tiling} {
    const Box whole(work_.loops.extents.begin(), work_.loops.extents.end());
    const bool leaves_l3 = bytes_in(whole) > real(machine.l3_bytes) / 2;
    for (int operand = 0; operand < std::ssize(work_.loops.operands); ++operand) {
      const bool is_large = footprints.of(operand, whole).bytes() > real(machine.l3_bytes) / 4;
      far_.push_back(leaves_l3 && is_large ? kFromMemory : kFromL3);
    }
  }

  Cells run() && {
    grow_cell();
    order_kernel_loops();
    for (int factor = 0; factor < work_.factors; ++factor) {
      if (tiling_.packs[factor]) widen_copy(factor);
    }
    order_loops();
    return std::move(cells_);
  }

 private:
  // What the loops that have been placed, from the innermost, cost for one run through them.
  struct Traffic {
    Box box;
    double cells = 1;
    double fetching = 0;
    std::array<double, 2> copies{1, 1};
  };

  // A packed factor and its copy both pass through the cache.
  double bytes_in(const Box& box) const {
    double bytes = 0;
    for (int operand = 0; operand < std::ssize(work_.loops.operands); ++operand)
      bytes += footprints_.of(operand, box).bytes();
    return bytes;
  }

  double cycles_to_fetch(const Box& box) const {
    double cycles = 0;
    for (int operand = 0; operand < std::ssize(work_.loops.operands); ++operand) {
      const Footprint footprint = footprints_.of(operand, box);
      cycles += footprint.lines * far_[operand].line * (operand >= work_.output ? 2 : 1) +
                footprint.runs * far_[operand].run;
    }
    return cycles;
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

  // From one tile, it doubles along whichever dimension then fetches the least for each result.
  void grow_cell() {
    constexpr std::int64_t kLongestUncutWindow = 256;  // each edge of a cut one is another kernel
    const double most_results =
        work_.results() * std::max(1.0 / kPiecesOfLongWork, kLeastCyclesOfACell / tiling_.cycles);
    for (const int dim : {kBatch, kM, kN}) {
      const int along = tiling_.dims[dim];
      if (along == Loops::kUnit) continue;
      const bool is_whole =
          work_.window_along(along) != nullptr && work_.extent(along) <= kLongestUncutWindow;
      cell_[along] =
          is_whole ? work_.extent(along) : std::min(work_.extent(along), tiling_.tile_extents()[dim]);
    }
    for (bool grew = true; grew && results_in(cell_) < most_results;) {
      std::optional<Box> best;
      double least = HUGE_VAL;
      for (const int dim : {kN, kM, kBatch}) {
        const int along = tiling_.dims[dim];
        if (along == Loops::kUnit || cell_[along] == work_.extent(along)) continue;
        Box grown = cell_;
        grown[along] = std::min(work_.extent(along), 2 * cell_[along]);
        const double cycles = cycles_to_fetch(grown) / results_in(grown);
        if (cycles >= least || bytes_in(grown) > real(machine_.l2_bytes) / 2 || is_too_wide_to_pack(grown))
          continue;
        least = cycles;
        best = std::move(grown);
      }
      grew = best.has_value();
      if (grew) cell_ = std::move(*best);
    }
    for (const int dim : {kBatch, kM, kN}) {
      const int along = tiling_.dims[dim];
      if (along != Loops::kUnit && cell_[along] < work_.extent(along))
        cell_[along] = even_block(work_.extent(along), cell_[along], tiling_.tile_extents()[dim]);
      cells_.extents[dim] = along == Loops::kUnit ? 1 : cell_[along];
    }
  }

  // The operand with the most memory in a cell is walked in order, and once.
  void order_kernel_loops() {
    const int leader = std::ranges::max(std::array{work_.output, 0, work_.factors - 1}, {},
                                        [&](int operand) { return footprints_.of(operand, cell_).lines; });
    cells_.order = {kBatch, kM, kN};
    std::ranges::stable_sort(cells_.order, {},
                             [&](int dim) { return -std::abs(work_.stride(leader, tiling_.dims[dim])); });
  }

  double elements_of(int factor, const Box& box) const {
    double elements = 1;
    for (int dim = 0; dim < work_.loops.rank(); ++dim)
      elements *= work_.stride(factor, dim) != 0 ? real(box[dim]) : 1;
    return elements;
  }

  // A copy takes in further dimensions while it is small, and first those that let it use whole lines.
  void widen_copy(int factor) {
    Box& box = copies_[factor] = cell_;
    std::vector<int> dims = dims_between(0, work_.kept);
    std::erase_if(dims, [&](int dim) {
      return work_.stride(factor, dim) == 0 || std::ranges::count(tiling_.dims, dim) > 0;
    });
    std::ranges::sort(dims, {}, [&](int dim) { return std::abs(work_.stride(factor, dim)); });
    double bytes = elements_of(factor, box) * work_.sum_bytes();
    for (const int dim : dims) {
      bytes *= real(work_.extent(dim));
      if (bytes >
          real(machine_.l2_bytes) / (std::abs(work_.stride(factor, dim)) < kernels::kLineBytes ? 2 : 8))
        break;
      box[dim] = work_.extent(dim);
      cells_.also_packed[factor].push_back(dim);
    }
  }

  double cycles_to_pack(int factor) const {
    const Box& box = copies_[factor];
    const int size = work_.element_bytes(factor);
    const int n = tiling_.dims[kN];
    const int along = work_.stride(factor, n) != 0 ? n : work_.loops.rank() - 1;
    const int closest = work_.closest_dim(factor, 0, work_.loops.rank());
    const double lanes = real(machine_.target.vector_bytes() / work_.sum_bytes());
    double each_vector = 1.5 * lanes;  // gathered
    if (closest != Loops::kUnit && box[closest] > 1 && work_.stride(factor, closest) == size)
      each_vector = closest == along ? 2 : 3 + lanes / 3;
    const double elements = elements_of(factor, box);
    const double too_large = elements * work_.sum_bytes() > real(machine_.l2_bytes) ? 4 * kFromL3.line : 0;
    return kCyclesOfACall + elements / std::min(lanes, real(box[along])) * (each_vector + too_large) +
           footprints_.of(factor, box).lines * far_[factor].line;
  }

  Traffic with_loop(Traffic traffic, int dim) const {
    const double count = real(divide_up(work_.extent(dim), cell_[dim]));
    const bool stays_in_cache = bytes_in(traffic.box) <= 0.7 * real(machine_.l2_bytes);
    traffic.box[dim] = work_.extent(dim);
    traffic.fetching = stays_in_cache ? cycles_to_fetch(traffic.box) : traffic.fetching * count;
    traffic.cells *= count;
    for (int factor = 0; factor < work_.factors; ++factor) {
      const bool moves =
          work_.stride(factor, dim) != 0 && std::ranges::count(cells_.also_packed[factor], dim) == 0;
      if (moves || traffic.copies[factor] > 1) traffic.copies[factor] *= count;
    }
    return traffic;
  }

  // From the innermost, each loop is the one after which a cell costs the least.
  void order_loops() {
    std::array<double, 2> packing{};
    for (int factor = 0; factor < work_.factors; ++factor)
      packing[factor] = tiling_.packs[factor] ? cycles_to_pack(factor) : 0;
    const auto cycles_of = [&](const Traffic& traffic) {
      return traffic.fetching + traffic.copies[0] * packing[0] + traffic.copies[1] * packing[1];
    };
    std::vector<int> left = dims_between(0, work_.kept);
    std::erase_if(left, [&](int dim) { return cell_[dim] == work_.extent(dim) && !needs_a_loop(dim); });
    Traffic traffic{.box = cell_, .fetching = cycles_to_fetch(cell_)};
    while (!left.empty()) {
      const int best = std::ranges::min(left, {}, [&](int dim) {
        const Traffic longer = with_loop(traffic, dim);
        return std::pair(cycles_of(longer) / longer.cells, std::abs(work_.stride(work_.output, dim)));
      });
      traffic = with_loop(std::move(traffic), best);
      cells_.loops.push_back(best);
      std::erase(left, best);
    }
    if (bytes_in(traffic.box) <= real(machine_.l2_bytes)) traffic.fetching = 0;
    cells_.cycles = tiling_.cycles + cycles_of(traffic) + kCyclesOfACall * traffic.cells;
  }

  // The runner leaves out the padding of a window that the tiles do not span, even if it has one index.
  bool needs_a_loop(int dim) const {
    return work_.window_along(dim) != nullptr && std::ranges::count(tiling_.dims, dim) == 0;
  }

  const Contraction& work_;
  const Footprints& footprints_;
  const Machine& machine_;
  Cells cells_;
  const GridTiling& tiling_ = cells_.tiling;
  std::vector<FarCosts> far_;  // of each operand
  Box cell_ = box_of_one_result(work_);
  std::array<Box, 2> copies_;
};

}  // namespace

std::int64_t Cells::extent_along(int dim) const {
  const auto* const found = std::ranges::find(tiling.dims, dim);
  return found != tiling.dims.end() ? extents[found - tiling.dims.begin()] : 1;
}

Cells choose_cells(const Contraction& contraction, const Machine& machine) {
  const Footprints footprints(contraction);
  std::optional<Cells> best;
  std::vector<Cells> all;  // TUNE
  for (const GridTiling& tiling : list_grid_tilings(contraction, footprints, machine)) {
    if (getenv("GRID_PICK")) {
      all.push_back(CellSearch(contraction, footprints, tiling, machine).run());
      continue;
    }  // TUNE
    if (best && tiling.cycles >= best->cycles) break;
    Cells cells = CellSearch(contraction, footprints, tiling, machine).run();
    if (!best || cells.cycles < best->cycles) best = std::move(cells);
  }
  if (getenv("GRID_PICK")) {
    std::ranges::stable_sort(all, {}, &Cells::cycles);
    return all[std::min<size_t>(all.size() - 1, atoi(getenv("GRID_PICK")))];
  }  // TUNE
  return std::move(best).value();
}

}  // namespace shapejit::plan
