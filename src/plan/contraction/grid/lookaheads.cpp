#include "plan/contraction/grid/lookaheads.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <utility>

#include "plan/estimates.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::kLineBytes;

constexpr std::size_t kMostLookaheads = 3;  // each takes two registers

class LookaheadChoice {
 public:
  LookaheadChoice(const Summation& work, const Cells& cells, const Machine& machine)
      : work_(work), cells_(cells), machine_(machine), footprints_(work) {
    for (const int dim : {kBatch, kM, kN}) {
      if (cells.tiling.dims[dim] != Loops::kUnit) cell_[cells.tiling.dims[dim]] = cells.extents[dim];
      tiles_ *= divide_up(cells.extents[dim], cells.tiling.tile_extents()[dim]);
    }
  }

  double bytes_of(int operand) const { return footprints_.of(operand, box_of_all(work_)).bytes(); }

  // The cells that share a piece of the operand share the fetching of the next piece.
  std::optional<GridLookahead> find(int operand) const {
    const std::vector<int> none;
    const std::vector<int>& copied = operand < work_.factors ? cells_.also_packed[operand] : none;
    const auto moves_on = std::ranges::find_if(cells_.loops, [&](int dim) {
      return work_.stride(operand, dim) != 0 && std::ranges::count(copied, dim) == 0;
    });
    const auto is_hard_to_follow = [](Amount stride) { return stride < 0 || stride.changes; };
    if (moves_on == cells_.loops.end() ||
        std::ranges::any_of(work_.loops.operands[operand].strides, is_hard_to_follow))
      return std::nullopt;
    const std::span sharing(cells_.loops.begin(), moves_on);
    Box piece = cell_;
    for (const int dim : copied) piece[dim] = work_.extent(dim);
    std::int64_t tiles = tiles_;
    for (const int dim : sharing) tiles *= count_along(dim);

    const Footprint footprint = footprints_.of(operand, piece);
    if (operand != work_.factor_in_panels && !has_room_for(operand, piece)) return std::nullopt;
    const std::int64_t step = work_.stride(operand, *moves_on) * cells_.extent_along(*moves_on);
    GridLookahead found{work_.loops.operands[operand]};
    kernels::Lookahead& shares = found.shares;
    const auto runs = static_cast<std::int64_t>(footprint.runs);
    const auto run_bytes = static_cast<std::int64_t>(footprint.bytes() / footprint.runs);
    const auto spacing = static_cast<std::int64_t>(footprint.spacing);
    if (runs > 1 && (spacing == 0 || step < kLineBytes)) return std::nullopt;
    shares = runs < tiles ? kernels::Lookahead{{}, runs, spacing, divide_up(run_bytes, tiles), false, true}
                          : kernels::Lookahead{{}, divide_up(runs, tiles), spacing, run_bytes};
    if (real(shares.rows * divide_up(shares.row_bytes, kLineBytes)) > most_lines()) return std::nullopt;

    found.start.offset.value += step;
    for (const int dim : cells_.loops)
      found.start.strides[dim] =
          std::ranges::count(copied, dim) > 0 ? 0 : work_.stride(operand, dim) * cells_.extent_along(dim);
    for (std::int64_t bytes = tiles_ * shares.tile_step().constant(); const int dim : sharing) {
      found.start.strides[dim] = bytes;
      bytes *= count_along(dim);
    }
    return found;
  }

 private:
  std::int64_t count_along(int dim) const { return divide_up(work_.extent(dim), cells_.extent_along(dim)); }

  // Whether the second-level cache holds a further piece beside a cell, even if it falls into few sets.
  bool has_room_for(int operand, const Box& piece) const {
    const Footprint further = footprints_.of(operand, piece);
    const double sets = footprints_.sets_of(operand, piece, real(machine_.l2_bytes) / kWaysOfL2);
    return further.bytes() + footprints_.bytes_in(cell_) <= kUsablePartOfL2 * real(machine_.l2_bytes) &&
           further.lines / sets <= kWaysOfL2 / 3;
  }

  // That a tile can ask for without slowing its own loads.
  double most_lines() const { return work_.sum_length() * real(cells_.tiling.accumulators()) / 4; }

  const Summation& work_;
  const Cells& cells_;
  const Machine& machine_;
  Footprints footprints_;
  Box cell_ = box_of_one_result(work_);
  std::int64_t tiles_ = 1;  // in a cell
};

// The processor keeps up by itself with images, and with the third-level cache. Packed filters are a model's:
// they are in no cache, they take their share of that one, and a block of such a layer is a part of much
// more.
bool is_hard_to_keep_up_with(const Summation& work, double bytes, const Machine& machine) {
  if (!work.windows.empty()) return false;
  if (!work.factor_in_panels) return bytes > real(machine.l3_bytes) / 2;
  return work.is_block || bytes > real(machine.l3_bytes) / 4;
}

}  // namespace

std::vector<GridLookahead> choose_lookaheads(const Summation& work, const Cells& cells,
                                             const Machine& machine) {
  const LookaheadChoice choice(work, cells, machine);
  std::vector<int> operands =
      epilogue_operands(work.prologues, 0, work.output, static_cast<int>(work.loops.operands.size()));
  std::ranges::sort(operands, {}, [&](int operand) { return std::pair(-choice.bytes_of(operand), operand); });
  std::vector<GridLookahead> found;
  double bytes = 0;
  for (const int operand : operands) bytes += choice.bytes_of(operand);
  const bool is_far = is_hard_to_keep_up_with(work, bytes, machine);
  for (const int operand : operands) {
    if (found.size() == kMostLookaheads || choice.bytes_of(operand) < real(machine.l2_bytes) / 8) break;
    if (!is_far && operand != work.factor_in_panels) continue;
    if (std::optional<GridLookahead> lookahead = choice.find(operand)) found.push_back(std::move(*lookahead));
  }
  return found;
}

}  // namespace shapejit::plan
