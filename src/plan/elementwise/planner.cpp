#include "plan/elementwise/planner.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <utility>

#include "ir/passes.hpp"
#include "plan/elementwise/memory.hpp"
#include "x86/narrow_arithmetic.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::plan {
namespace {

using kernels::Elementwise;
using kernels::Operand;

// In IR instructions: a loop's body should stay within the processor's cache of decoded instructions.
constexpr int kBodyBudget = 768;
// Elements inside the dimension that threads divide: few enough to balance, and enough to hide a call.
constexpr std::int64_t kInnerElements = 4096;

// What is left once the run-time scalars are hoisted, so that their 64 bits take no lanes.
ir::Program inner_program(const Elementwise& kernel) {
  std::vector<bool> invariant;
  for (const Operand& operand : kernel.operands)
    invariant.push_back(std::ranges::count(operand.strides, 0) == std::ssize(operand.strides));
  return ir::hoist(kernel.program, invariant).inner;
}

int lanes_of(const Elementwise& kernel) {
  const bool wide = kernel.program.is_wide() && inner_program(kernel).is_wide();
  return kernel.target.vector_bytes() / (wide ? 8 : 4);
}

// Four copies fill the pipes, and are worth a few spills. A long program has work to overlap within itself,
// so for one short call two copies are nearly as fast, and compile in little more than half the time.
int choose_unroll(const Elementwise& kernel) {
  constexpr int kShortCallBudget = 96;  // IR instructions in the loop
  const int work = work_of(kernel.program);
  if (work <= kLightProgram) return 4;
  const bool short_call = std::ranges::min(kernel.extents) > 0;
  const int by_registers =
      2 * kernel.target.vector_registers() / std::max(1, ir::peak_live_values(kernel.program));
  return std::max(1, std::min({short_call ? std::clamp(kShortCallBudget / work, 2, 4) : 4, by_registers,
                               kBodyBudget / work}));
}

template <class Predicate>
bool any_input(const Elementwise& kernel, const Predicate& predicate) {
  return std::ranges::any_of(std::span(kernel.operands).first(kernel.program.inputs.size()), predicate);
}

bool is_transposed_along(const Operand& input, int dim) {
  return kernels::wants_transposing(input.dtype, input.strides[dim], input.strides.back());
}

// Whether, in every output, each index of `dim` starts where the last one ended.
bool outputs_abut(std::span<const Operand> outputs, const std::vector<std::int64_t>& extents, int dim) {
  return extents[dim + 1] > 0 && std::ranges::all_of(outputs, [&](const Operand& output) {
           return output.strides[dim] == extents[dim + 1] * output.strides[dim + 1];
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
  const std::int64_t columns = kernel.extents.back();
  const auto outputs = std::span(kernel.operands).subspan(kernel.program.inputs.size());
  const auto transposes = [&](int dim) {
    return dim >= 0 &&
           any_input(kernel, [&](const Operand& input) { return is_transposed_along(input, dim); });
  };
  const auto is_short = [&](std::int64_t length) {
    return length < (length % lanes != 0 ? 4 : vector.unroll) * std::int64_t{lanes};
  };
  const auto go_flat = [&](Elementwise::Walk walk, int dim, std::int64_t length) {
    const int extent = choose_block_extent(static_cast<int>(length), vector, transposes(dim));
    kernel.block_extent = kernel.extents[dim] > 0
                              ? static_cast<int>(std::min<std::int64_t>(extent, kernel.extents[dim]))
                              : extent;
    if (kernel.block_extent > 1) kernel.walk = walk;
    return kernel.block_extent > 1;
  };

  const bool rows_abut = outputs_abut(outputs, kernel.extents, rows);
  const bool may_tile = vector.tile_rows * vector.work <= kBodyBudget;
  // A tile of so few columns would leave most of its lanes idle.
  const auto is_narrow = [&](std::int64_t length) { return 8 * length <= 3L * lanes; };
  const bool items_abut = rows > 0 && rows_abut && outputs_abut(outputs, kernel.extents, rows - 1);
  const std::int64_t item_points = items_abut ? kernel.extents[rows] * columns : 0;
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

// Whether the operands that the walk moves can all be handled in vectors full of `size`-byte elements.
bool fits_dense_vectors(const Elementwise& kernel, int size) {
  // Its elements are widened in another order than those of other dtypes.
  const bool is_f16 = kernel.operands.back().dtype == DType::kF16;
  for (std::size_t i = 0; i < kernel.operands.size(); ++i) {
    const Operand& operand = kernel.operands[i];
    const auto walked = std::span(operand.strides).subspan(kernel.first_walked());
    if (i >= kernel.program.inputs.size() && walked.back() != size) return false;
    if (std::ranges::count(walked, 0) == std::ssize(walked)) continue;
    if (size_of(operand.dtype) != size || (operand.dtype == DType::kF16) != is_f16) return false;
  }
  return true;
}

// Dense vectors always pay if the program can run on their lanes. Otherwise they pay by shuffling more
// elements at a time, and by being cheaper to widen and narrow, unless short rows leave them half empty.
bool choose_dense_walk(Elementwise& kernel, int work) {
  const int size = size_of(kernel.operands.back().dtype);
  if (size >= 4) return false;
  const int lanes = kernel.target.vector_bytes() / size;
  const bool keeps_lanes = x86::NarrowArithmetic::of(inner_program(kernel), size).has_value();
  const int parts = keeps_lanes ? 1 : 4 / size;
  const int unroll = kernel.unroll / parts;
  if (unroll == 0) return false;
  choose_walk(kernel, {lanes, work * parts, unroll, x86::kChunkBytes / size});
  if (!fits_dense_vectors(kernel, size)) return false;
  if (!keeps_lanes) {
    const std::int64_t columns = kernel.extents.back();
    const bool by_row = kernel.walk == Elementwise::Walk::kRows || kernel.walk == Elementwise::Walk::kTiles;
    const auto padded_to = [&](int multiple) { return kernels::round_up(columns, multiple); };
    if (by_row && columns > 0 && 4 * padded_to(lanes) > 5 * padded_to(lanes / parts)) return false;
    const bool shuffles =
        kernel.walk != Elementwise::Walk::kRows || any_input(kernel, [&](const Operand& input) {
          return input.strides.back() != 0 && input.strides.back() != size;
        });
    if (!shuffles && kernel.operands.back().dtype != DType::kBF16) return false;
  }
  kernel.dense_bytes = size;
  kernel.unroll = unroll;
  return true;
}

void choose_vectors(Elementwise& kernel) {
  kernel.unroll = choose_unroll(kernel);
  if (!kernel.can_generate()) return;
  const int lanes = lanes_of(kernel);
  const int work = work_of(kernel.program);
  const bool has_words = 4 * lanes == kernel.target.vector_bytes();
  if (!has_words || !choose_dense_walk(kernel, work)) choose_walk(kernel, {lanes, work, kernel.unroll, 4});
}

// Puts next to the innermost loop the dimension along which an input that strides across it is contiguous.
// Rows that would fill half a vector at most keep the dimension in which the outputs continue.
Loops pair_for_tiles(Loops loops, std::size_t inputs, const x86::Target& target) {
  const int rows = loops.rank() - 2;
  for (const Operand& input : std::span(loops.operands).first(inputs)) {
    for (int dim = 0; dim <= rows; ++dim) {
      if (!is_transposed_along(input, dim)) continue;
      const auto outputs = std::span(loops.operands).subspan(inputs);
      const bool keeps_items = dim < rows && outputs_abut(outputs, loops.extents, rows) &&
                               2 * loops.extents.back() * size_of(outputs[0].dtype) <= target.vector_bytes();
      std::vector<int> order(loops.rank());
      std::iota(order.begin(), order.end(), 0);
      std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end() - (keeps_items ? 2 : 1));
      return loops.select(order);
    }
  }
  return loops;
}

double estimate_nanoseconds(const Loops& loops, const ir::Program& program, const Machine& machine) {
  const auto bytes = static_cast<double>(bytes_of(loops));
  const double operations = static_cast<double>(loops.points()) * work_of(program);
  if (machine.target.isa == x86::Isa::kNone) return 2 * operations;

  const double lanes_per_nanosecond = machine.target.vector_bytes() * (program.is_wide() ? 0.75 : 1.5);
  return std::max(machine.nanoseconds_to_move(bytes), operations / lanes_per_nanosecond);
}

// Gives the kernel the loops from `first` inward, with `split` as its count.
Loops take_inner_loops(ElementwisePlan& plan, const Loops& loops, int first, int split) {
  std::vector<int> dims(loops.rank());
  std::iota(dims.begin(), dims.end(), 0);
  plan.outer = loops.select(std::span(dims).first(first));
  plan.split_extent = loops.extents[split];
  Loops inner = loops.select(std::span(dims).subspan(first));
  inner.extents[split - first] = kernels::kCount;
  int slot = 0;
  for (Operand& operand : inner.operands) {
    plan.split_strides.push_back(operand.strides[split - first]);
    operand.slot = slot++;
    operand.offset = 0;
  }
  return inner;
}

void divide_loops(ElementwisePlan& plan, const Loops& loops, Fit fit) {
  Elementwise& kernel = plan.kernel;
  const int walked = kernel.first_walked();
  int first = walked;
  std::int64_t inside = std::accumulate(loops.extents.begin() + first + 1, loops.extents.end(),
                                        std::int64_t{1}, std::multiplies{});
  while (first > 0 && inside * loops.extents[first] <= kInnerElements) inside *= loops.extents[first--];
  const bool splits_tiles = kernel.has_tiles() && first == walked;
  const int split = splits_tiles && loops.extents[first + 1] > 4 * loops.extents[first] ? first + 1 : first;

  Loops inner = take_inner_loops(plan, loops, first, split);
  // The walk was chosen for the whole extents.
  kernel.extents = std::move(inner.extents);
  kernel.operands = std::move(inner.operands);
  if (kernel.dense_bytes == 0) kernel.unroll = choose_unroll(kernel);
  if (first == walked)
    plan.granule =
        splits_tiles || kernel.walk == Elementwise::Walk::kRows ? kernels::kLineBytes : kernel.block_extent;
  if (splits_tiles && split != first) plan.granule *= kernel.block_extent;
  if (splits_tiles && !fit.is_general() && (split == first || kernel.walk == Elementwise::Walk::kTiles)) {
    const std::int64_t whole = plan.split_extent < kernels::kLineBytes ? 0 : kernels::kLineBytes;
    kernel.least_extent = static_cast<int>(whole + plan.split_extent % kernels::kLineBytes);
  }
}

// A stride of more than a few elements is likely to be some extent, and to change with it.
bool has_long_column_stride(const Operand& operand) {
  constexpr std::int64_t kLongestStep = 4;
  return std::abs(operand.strides.back()) > kLongestStep * size_of(operand.dtype);
}

// Whether to go row by row, with a kernel that knows no extent. Many short rows run flat, on a kernel for
// their length. Long strides go element by element, which is quicker than compiling only for so much work.
bool suits_any_extents(const Loops& loops, const Elementwise& exact) {
  constexpr std::int64_t kFewRows = 128;
  constexpr std::int64_t kCompilationWork = 1 << 17;  // IR instructions that run in the time of a compilation
  const std::int64_t columns = loops.extents.back();
  if (loops.rank() == 1) return true;
  if (std::ranges::any_of(loops.operands, has_long_column_stride))
    return loops.points() <= kCompilationWork / work_of(exact.program);
  return loops.points() <= kFewRows * columns || (columns >= kFewRows && !exact.has_tiles());
}

// The kernel takes the last two extents, and the strides that may depend on them, at run time.
void divide_for_any_extents(ElementwisePlan& plan, const Loops& loops) {
  const bool one_row = loops.rank() == 1 || loops.extents.back() > kInnerElements;
  const int first = loops.rank() - (one_row ? 1 : 2);
  Loops inner = take_inner_loops(plan, loops, first, first);
  const auto take_at_run_time = [&](std::int64_t& stride) {
    plan.given_strides.push_back(stride);
    stride = kernels::stride_in_slot(static_cast<int>(inner.operands.size() + plan.given_strides.size()) - 1);
  };
  for (Operand& operand : inner.operands) {
    if (loops.rank() > 1 && has_long_column_stride(operand)) take_at_run_time(operand.strides.back());
    if (!one_row && operand.strides[0] != 0) take_at_run_time(operand.strides[0]);
  }
  if (one_row) {
    plan.granule = kernels::kLineBytes;
  } else {
    plan.second_count = std::exchange(inner.extents.back(), kernels::kSecondCount);
  }
  plan.kernel = describe_elementwise(plan.kernel.target, std::move(plan.kernel.program), std::move(inner));
}

}  // namespace

int work_of(const ir::Program& program) {
  const auto counts = [](const ir::Instruction& each) {
    return each.op != ir::Op::kConstant && each.op != ir::Op::kBitcast;
  };
  return static_cast<int>(std::ranges::count_if(program.instructions, counts) + std::ssize(program.outputs));
}

Elementwise describe_elementwise(const x86::Target& target, ir::Program program, Loops loops) {
  Elementwise kernel;
  kernel.target = target;
  kernel.program = std::move(program);
  kernel.extents = std::move(loops.extents);
  kernel.operands = std::move(loops.operands);
  choose_vectors(kernel);
  return kernel;
}

ElementwisePlan plan_elementwise(const parts::Stage& stage, const Machine& machine, double direct_nanoseconds,
                                 Fit fit) {
  Loops loops{{stage.extents.begin(), stage.extents.end()}};
  for (const parts::Access& input : stage.inputs) loops.add(input, input.strides);
  for (const parts::Access& output : stage.outputs) loops.add(output, output.strides);
  loops = collapse(loops, static_cast<int>(stage.inputs.size()));
  if (loops.rank() == 0) {
    loops.extents = {1};
    for (Operand& operand : loops.operands) operand.strides = {size_of(operand.dtype)};
  }
  loops = pair_for_tiles(std::move(loops), stage.inputs.size(), machine.target);

  ElementwisePlan plan;
  plan.nanoseconds = estimate_nanoseconds(loops, stage.program, machine);
  plan.kernel = describe_elementwise(machine.target, stage.program, loops);
  const bool long_row = loops.extents.back() > 2 * kInnerElements;
  plan.direct = !fit.is_general() && plan.nanoseconds < direct_nanoseconds && !long_row &&
                bytes_of(loops) <= machine.l2_bytes;
  if (fit.is_general() && suits_any_extents(loops, plan.kernel)) {
    divide_for_any_extents(plan, loops);
  } else if (!plan.direct) {
    divide_loops(plan, loops, fit);
  }
  plan_memory(plan, loops, machine, work_of(plan.kernel.program));
  return plan;
}

std::string ElementwisePlan::explain() const {
  std::vector<std::int64_t> extents = outer.extents;
  for (const std::int64_t extent : kernel.extents)
    extents.push_back(kernels::actual_extent(extent, split_extent, second_count));
  std::string text = "elementwise, collapsed to " + list_text(extents) + "\n";
  if (direct) return text + "one exact kernel on the calling thread\n";
  if (outer.rank() > 0) text += "the kernel is called for each of " + list_text(outer.extents) + "\n";
  text += "its count is " + std::to_string(split_extent) + ", which threads divide at multiples of " +
          std::to_string(granule) + "\n";
  if (may_stream) text += "aligned outputs bypass the caches\n";
  return text;
}

}  // namespace shapejit::plan
