#include "plan/elementwise/walk.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>

#include "ir/passes.hpp"
#include "ir/scan.hpp"
#include "kernels/pointwise.hpp"
#include "kernels/records.hpp"
#include "plan/gathers.hpp"
#include "x86/narrow_arithmetic.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::plan {
namespace {

using kernels::Elementwise;
using kernels::Operand;
using kernels::Size;

// In IR instructions: a loop's body should stay within the processor's cache of decoded instructions.
constexpr int kBodyBudget = 768;

bool is_transposed_along(const Operand& input, int dim) {
  return !input.is_positions &&
         kernels::wants_transposing(input.dtype, input.strides[dim], input.strides.back());
}

// Whether a gathered operand is contiguous along the columns, so that vectors can move its rows whole.
bool has_rows_that_share_an_index(const Elementwise& kernel) {
  if (kernel.extents.back().magnitude() < kShortestGatheredRow || !kernel.program.gathers()) return false;
  for (std::size_t i = 0; i < kernel.inputs().size(); ++i) {
    if (kernel.program.gathers_from(i) && kernel.operands[i].is_contiguous()) return true;
  }
  return false;
}

// Whether vectors will run along the rows, however many lanes they have.
bool walks_long_rows(const Elementwise& kernel) {
  const auto is_transposed = [&](const Operand& input) {
    return !input.is_positions && std::ranges::any_of(input.strides, [&](const Size& stride) {
      return kernels::wants_transposing(input.dtype, stride, input.strides.back());
    });
  };
  return kernel.extents.back().magnitude() >= kLongRow &&
         std::ranges::none_of(kernel.inputs(), is_transposed);
}

// What is left once the run-time scalars are hoisted, so that their 64 bits take no lanes. The same goes for
// what is one value all along a long row. Empty if that leaves all of it.
std::optional<ir::Program> inner_program(const Elementwise& kernel) {
  const bool by_row = walks_long_rows(kernel) || has_rows_that_share_an_index(kernel);
  std::vector<bool> invariant;
  for (const Operand& operand : kernel.operands) {
    const auto walked = std::span(operand.strides).last(by_row ? 1 : operand.strides.size());
    invariant.push_back(std::ranges::count(walked, Size(0)) == std::ssize(walked));
  }
  if (std::ranges::count(invariant, true) == 0) return std::nullopt;
  return ir::hoist(kernel.program, invariant).inner;
}

// Whether, in every output, each index of `dim` starts where the last one ended.
bool outputs_abut(const Elementwise& kernel, int dim) {
  const Size& inner = kernel.extents[dim + 1];
  return inner.is_known() && std::ranges::all_of(kernel.outputs(), [&](const Operand& output) {
           return output.strides[dim] == inner.constant() * output.strides[dim + 1];
         });
}

// What one vector of a kernel holds and costs.
struct VectorCost {
  int lanes;
  int work;       // IR instructions
  int unroll;     // vectors that a loop should have
  int tile_rows;  // vectors in a tile
};

// The runs of `length` points to go flat across: those that leave the fewest lanes idle, within the budget
// for code. Inputs that are transposed are best read a whole vector at a time.
int choose_block_extent(int length, const VectorCost& vector, bool transposed) {
  const int lanes = vector.lanes;
  const int most_points = std::max(length, std::clamp(kBodyBudget / vector.work, 1, 64) * lanes);
  int best = 1;
  double best_use = 0;
  for (int runs = 1; runs <= lanes && runs * length <= most_points; ++runs) {
    const double use = static_cast<double>(runs * length) /
                       static_cast<double>(kernels::round_up(std::int64_t{runs} * length, lanes));
    if (use > best_use * 1.01) std::tie(best, best_use) = std::pair(runs, use);
  }
  while (best * length % lanes == 0 && 2 * best * length <= most_points &&
         (2 * best * length <= vector.unroll * lanes || (transposed && best < lanes)))
    best *= 2;
  return best;
}

void choose_walk(Elementwise& kernel, const VectorCost& vector) {
  kernel.walk = Elementwise::Walk::kRows;
  kernel.block_extent = 1;
  const int rows = static_cast<int>(kernel.extents.size()) - 2;
  if (rows < 0) return;
  const int lanes = vector.lanes;
  const std::int64_t columns = kernel.extents.back().constant();  // 0 for a count

  if (has_rows_that_share_an_index(kernel)) return;

  const auto transposes = [&](int dim) {
    return dim >= 0 && std::ranges::any_of(kernel.inputs(), [&](const Operand& input) {
             return is_transposed_along(input, dim);
           });
  };
  const auto is_short = [&](std::int64_t length) {
    return length < (length % lanes != 0 ? 4 : vector.unroll) * std::int64_t{lanes};
  };
  const auto go_flat = [&](Elementwise::Walk walk, int dim, std::int64_t length) {
    const int extent = choose_block_extent(static_cast<int>(length), vector, transposes(dim));
    kernel.block_extent = static_cast<int>(std::min<std::int64_t>(extent, kernel.extents[dim].magnitude()));
    if (kernel.block_extent > 1) kernel.walk = walk;
    return kernel.block_extent > 1;
  };

  // No other walk keeps the order of a scatter.
  if (kernel.store != Elementwise::Store::kPlain) {
    const Operand& write = kernel.operands.back();
    const bool stores_rows = write.is_contiguous() && columns >= kShortestGatheredRow;
    if (columns > 0 && 2 * columns <= lanes && !stores_rows) go_flat(Elementwise::Walk::kFlat, rows, columns);
    return;
  }

  const bool rows_abut = outputs_abut(kernel, rows);
  const bool may_tile = vector.tile_rows * vector.work <= kBodyBudget;
  // A tile of so few columns would leave most of its lanes idle.
  const auto is_narrow = [&](std::int64_t length) { return 8 * length <= 3L * lanes; };
  const bool items_abut = rows > 0 && rows_abut && outputs_abut(kernel, rows - 1);
  const std::int64_t item_points = items_abut ? kernel.extents[rows].constant() * columns : 0;
  const bool tiles_along_items = may_tile && rows_abut && !transposes(rows) && transposes(rows - 1);
  if (items_abut && is_short(item_points) && (!tiles_along_items || is_narrow(item_points)) &&
      go_flat(Elementwise::Walk::kItems, rows - 1, item_points))
    return;
  if (tiles_along_items) {
    kernel.walk = Elementwise::Walk::kItemTiles;
    kernel.block_extent = static_cast<int>(std::max<std::int64_t>(1, lanes / columns));
  } else if (may_tile && transposes(rows) && !(rows_abut && is_narrow(columns))) {
    kernel.walk = Elementwise::Walk::kTiles;
  } else if (rows_abut && is_short(columns)) {
    go_flat(Elementwise::Walk::kFlat, rows, columns);
  }
}

// Whether the operands that the walk moves can all be handled in lanes of `lane_bytes`.
bool fits_narrow_lanes(const Elementwise& kernel, int lane_bytes) {
  const auto fits = [&](const Operand& operand) {
    const auto walked = std::span(operand.strides).subspan(kernel.first_walked());
    const int size = size_of(operand.dtype);
    return !kernel.moves(operand) || (std::ranges::all_of(walked, &Size::is_known) &&
                                      (size == lane_bytes || (size < lane_bytes && !kernel.has_tiles())));
  };

  return std::ranges::all_of(kernel.operands, fits) &&
         std::ranges::all_of(kernel.outputs(), &Operand::is_contiguous);
}

// It always pays to run a program on narrow lanes, if it can.
bool choose_narrow_lanes(Elementwise& kernel, const ir::Program& inner, int lane_bytes) {
  if (!x86::NarrowArithmetic::of(inner, lane_bytes)) return false;
  const int lanes = kernel.target.vector_bytes() / lane_bytes;
  choose_walk(kernel, {lanes, work_of(inner), kernel.unroll, x86::kChunkBytes / lane_bytes});
  if (!fits_narrow_lanes(kernel, lane_bytes)) return false;
  kernel.dense_bytes = lane_bytes;
  return true;
}

// Otherwise dense vectors are taken apart into words. They pay by shuffling more elements at a time, and by
// being cheaper to widen and narrow, unless short rows leave them half empty.
bool choose_dense_parts(Elementwise& kernel, int work) {
  const DType dtype = kernel.operands.back().dtype;
  const int size = size_of(dtype);
  const int lanes = kernel.target.vector_bytes() / size;
  const int parts = 4 / size;
  const int unroll = kernel.unroll / parts;
  if (unroll == 0) return false;
  choose_walk(kernel, {lanes, work * parts, unroll, x86::kChunkBytes / size});
  // The elements of f16 are widened in another order than those of other dtypes.
  const auto parts_alike = [&](const Operand& operand) {
    return !kernel.moves(operand) ||
           (size_of(operand.dtype) == size && (operand.dtype == DType::kF16) == (dtype == DType::kF16));
  };
  if (!fits_narrow_lanes(kernel, size) || !std::ranges::all_of(kernel.operands, parts_alike)) return false;

  const std::int64_t columns = kernel.extents.back().constant();  // 0 for a count
  const bool by_row = kernel.walk == Elementwise::Walk::kRows || kernel.walk == Elementwise::Walk::kTiles;
  const auto padded_to = [&](int multiple) { return kernels::round_up(columns, multiple); };
  if (by_row && columns > 0 && 4 * padded_to(lanes) > 5 * padded_to(lanes / parts)) return false;
  const bool shuffles = kernel.walk != Elementwise::Walk::kRows ||
                        std::ranges::any_of(kernel.inputs(), [&](const Operand& input) {
                          return input.strides.back() != 0 && input.strides.back() != size;
                        });
  if (!shuffles && dtype != DType::kBF16) return false;
  kernel.dense_bytes = size;
  kernel.unroll = unroll;
  return true;
}

// Dense vectors would gather each field from all the memory anew, where words split it once for all fields.
bool reads_long_records(const Elementwise& kernel) {
  constexpr int kMostFieldsToGather = 4;
  return std::ranges::any_of(
      kernels::find_records(kernel.inputs(), static_cast<int>(kernel.extents.size()) - 1),
      [](const kernels::Record& record) {
        return record.fields() > kMostFieldsToGather && record.is_worth_splitting();
      });
}

bool choose_dense_walk(Elementwise& kernel, const ir::Program& inner) {
  const int size = size_of(kernel.operands.back().dtype);
  if (size >= 4 || inner.is_wide() || std::ssize(inner.outputs) > kernels::Pointwise::kMostHeldOutputs)
    return false;
  if (reads_long_records(kernel) || kernel.store != Elementwise::Store::kPlain || inner.gathers())
    return false;
  return (size == 1 && choose_narrow_lanes(kernel, inner, 1)) || choose_narrow_lanes(kernel, inner, 2) ||
         choose_dense_parts(kernel, work_of(inner));
}

// Four copies fill the pipes, and are worth a few spills. A long program has work to overlap within itself,
// so for one short call two copies are nearly as fast, and compile in little more than half the time.
int copies_of(const Elementwise& kernel, const ir::Program& inner) {
  constexpr int kShortCallBudget = 96;  // IR instructions in the loop
  const int work = work_of(inner);
  if (work <= kLightProgram) return 4;
  const bool short_call = std::ranges::all_of(kernel.extents, &Size::is_known);
  const int by_registers = 2 * kernel.target.vector_registers() / std::max(1, ir::peak_live_values(inner));
  return std::max(1, std::min({short_call ? std::clamp(kShortCallBudget / work, 2, 4) : 4, by_registers,
                               kBodyBudget / work}));
}

}  // namespace

int work_of(const ir::Program& program) {
  const auto counts = [](const ir::Instruction& each) {
    return each.op != ir::Op::kConstant && each.op != ir::Op::kBitcast;
  };
  constexpr int kShufflesOfScan = 8;  // with the operations between them
  return static_cast<int>(std::ranges::count_if(program.instructions, counts) + std::ssize(program.outputs) +
                          (kShufflesOfScan * std::ssize(ir::scans_in(program))));
}

int choose_unroll(const Elementwise& kernel) {
  const std::optional<ir::Program> inner = inner_program(kernel);
  return copies_of(kernel, inner ? *inner : kernel.program);
}

Elementwise with_walk(Elementwise kernel) {
  const std::optional<ir::Program> hoisted = inner_program(kernel);
  const ir::Program& inner = hoisted ? *hoisted : kernel.program;
  kernel.unroll = copies_of(kernel, inner);
  if (kernel.target.isa == x86::Isa::kNone || choose_dense_walk(kernel, inner)) return kernel;
  const int lanes = kernel.target.vector_bytes() / (inner.is_wide() ? 8 : 4);
  choose_walk(kernel, {lanes, work_of(inner), kernel.unroll, 4});
  return kernel;
}

}  // namespace shapejit::plan
