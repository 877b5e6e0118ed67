#include "plan/elementwise_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "ir/passes.hpp"

namespace shapejit::plan {
namespace {

using kernels::Elementwise;
using kernels::Operand;

// In IR instructions: a loop's body should stay within the processor's cache of decoded instructions.
constexpr int kBodyBudget = 768;
// Elements inside the dimension that threads divide: few enough to balance, and enough to hide a call.
constexpr std::int64_t kInnerElements = 4096;
// IR instructions up to which memory, and not arithmetic, sets a loop's pace.
constexpr int kLightProgram = 16;
// Far enough ahead to cover memory's latency, and to cross the page ends at which the processor's own
// prefetcher stops.
constexpr int kPrefetchElements = 512;

// Run-time scalars are hoisted, so their 64 bits take no lanes.
int lanes_of(const Elementwise& kernel) {
  bool wide = kernel.program.is_wide();
  if (wide) {
    std::vector<bool> invariant;
    for (const Operand& operand : kernel.operands)
      invariant.push_back(std::ranges::count(operand.strides, 0) == std::ssize(operand.strides));
    wide = ir::hoist(kernel.program, invariant).inner.is_wide();
  }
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

// Whether transposing tiles beats permuting or gathering this input, with `rows` as the other side of a tile.
bool wants_tiles(const Operand& input, const std::vector<std::int64_t>& extents, int rows) {
  const int size = size_of(input.dtype);
  const bool fills_tile = extents[rows] < 0 || extents[rows] * size >= 16;
  return fills_tile && kernels::is_transposed(input.dtype, input.strides[rows], input.strides.back());
}

// The rows to run flat across: those that leave the fewest lanes idle, within the budget for code.
int choose_block_rows(int columns, int lanes, int unroll, int work) {
  const int most_vectors = std::clamp(kBodyBudget / work, 1, 64);
  int best = 1;
  double best_use = 0;
  for (int rows = 1; rows <= lanes && rows * columns <= std::max(columns, most_vectors * lanes); ++rows) {
    const double use = static_cast<double>(rows * columns) /
                       static_cast<double>(kernels::round_up(std::int64_t{rows} * columns, lanes));
    if (use > best_use * 1.01) std::tie(best, best_use) = std::pair(rows, use);
  }
  while (best * columns % lanes == 0 && 2 * best * columns <= unroll * lanes) best *= 2;
  return best;
}

void choose_walk(Elementwise& kernel) {
  kernel.unroll = choose_unroll(kernel);
  const int rows = static_cast<int>(kernel.extents.size()) - 2;
  if (rows < 0 || !kernel.can_generate()) return;
  const int lanes = lanes_of(kernel);
  const std::int64_t columns = kernel.extents.back();
  const auto inputs = std::span(kernel.operands).first(kernel.program.inputs.size());
  const auto outputs = std::span(kernel.operands).subspan(inputs.size());
  const bool short_rows =
      columns > 0 &&
      (columns % lanes != 0 ? columns < 4L * lanes : columns < std::int64_t{kernel.unroll} * lanes);
  const bool rows_abut = std::ranges::all_of(outputs, [&](const Operand& output) {
    return output.strides[rows] == columns * output.strides.back();
  });
  const bool transposed = std::ranges::any_of(
      inputs, [&](const Operand& input) { return wants_tiles(input, kernel.extents, rows); });
  // A tile of so few columns would leave most of its lanes idle.
  const bool narrow = rows_abut && columns > 0 && columns <= lanes / 4;
  if (transposed && !narrow && 4 * work_of(kernel.program) <= kBodyBudget) {
    kernel.walk = Elementwise::Walk::kTiles;
  } else if (short_rows && rows_abut) {
    kernel.block_rows =
        choose_block_rows(static_cast<int>(columns), lanes, kernel.unroll, work_of(kernel.program));
    if (kernel.extents[rows] > 0)
      kernel.block_rows = static_cast<int>(std::min<std::int64_t>(kernel.block_rows, kernel.extents[rows]));
    if (kernel.block_rows > 1) kernel.walk = Elementwise::Walk::kFlat;
  }
}

// Puts next to the innermost loop the dimension along which an input that strides across it is contiguous.
Loops pair_for_tiles(Loops loops, std::size_t inputs) {
  for (const Operand& input : std::span(loops.operands).first(inputs)) {
    for (int dim = 0; dim + 1 < loops.rank(); ++dim) {
      if (!wants_tiles(input, loops.extents, dim)) continue;
      std::vector<int> order(loops.rank());
      std::iota(order.begin(), order.end(), 0);
      std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end() - 1);
      return loops.select(order);
    }
  }
  return loops;
}

// The memory that all operands cover.
std::int64_t bytes_of(const Loops& loops) {
  double total = 0;
  for (const Operand& operand : loops.operands) {
    double bytes = size_of(operand.dtype);
    for (int dim = 0; dim < loops.rank(); ++dim)
      bytes *= static_cast<double>(operand.strides[dim] != 0 ? loops.extents[dim] : 1);
    total += bytes;
  }
  return static_cast<std::int64_t>(std::min(total, 0x1p62));
}

double estimate_nanoseconds(const Loops& loops, const ir::Program& program, const Machine& machine) {
  const auto bytes = static_cast<double>(bytes_of(loops));
  const double operations = static_cast<double>(loops.points()) * work_of(program);
  if (machine.target.isa == x86::Isa::kNone) return 2 * operations;

  const double lanes_per_nanosecond = machine.target.vector_bytes() * (program.is_wide() ? 0.75 : 1.5);
  return std::max(machine.nanoseconds_to_move(bytes), operations / lanes_per_nanosecond);
}

// Gives the kernel the loops from some `first` inward, with one of them as its count.
void divide_loops(ElementwisePlan& plan, const Loops& loops) {
  int first = loops.rank() - (plan.kernel.walk == Elementwise::Walk::kRows ? 1 : 2);
  std::int64_t inside = first == loops.rank() - 1 ? 1 : loops.extents.back();
  while (first > 0 && inside * loops.extents[first] <= kInnerElements) inside *= loops.extents[first--];
  int split = first;
  plan.granule = kernels::kLineBytes;
  if (first < loops.rank() - 1) plan.granule = first == loops.rank() - 2 ? plan.kernel.block_rows : 1;
  if (plan.kernel.walk == Elementwise::Walk::kTiles && first == loops.rank() - 2) {
    plan.granule = kernels::kLineBytes;
    if (loops.extents.back() > 4 * loops.extents[first]) split = first + 1;
  }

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
  plan.kernel = describe_elementwise(plan.kernel.target, std::move(plan.kernel.program), std::move(inner));
}

void plan_memory(ElementwisePlan& plan, const Loops& loops, const Machine& machine) {
  Elementwise& kernel = plan.kernel;
  if (kernel.walk != Elementwise::Walk::kRows || !kernel.can_generate()) return;
  const auto outputs = std::span(loops.operands).subspan(kernel.program.inputs.size());
  if (!std::ranges::all_of(
          outputs, [](const Operand& output) { return output.strides.back() == size_of(output.dtype); }))
    return;
  const std::int64_t bytes = bytes_of(loops);
  const bool long_rows = kernel.extents.back() == kernels::kCount;
  const bool rows_stay_aligned = std::ranges::all_of(outputs, [](const Operand& output) {
    return std::all_of(output.strides.begin(), output.strides.end() - 1,
                       [](std::int64_t stride) { return stride % kernels::kLineBytes == 0; });
  });
  plan.may_stream =
      !plan.direct && !machine.skylake_server && bytes > machine.l3_bytes && (long_rows || rows_stay_aligned);
  plan.aligns = long_rows && (plan.may_stream || work_of(kernel.program) <= kLightProgram);
  for (const Operand& operand : kernel.operands) {
    const auto& strides = operand.strides;
    const bool runs_on =
        strides.back() == size_of(operand.dtype) && (strides.size() == 1 || strides[strides.size() - 2] != 0);
    if (bytes > machine.l2_bytes)
      kernel.prefetch_bytes.push_back(runs_on ? kPrefetchElements * strides.back() : 0);
  }

  // Where the caches set the pace, narrower vectors at a higher clock are faster.
  const bool plain = std::ranges::all_of(loops.operands, [](const Operand& operand) {
    return size_of(operand.dtype) >= 4 &&
           (operand.strides.back() == 0 || operand.strides.back() == size_of(operand.dtype));
  });
  const int moved = static_cast<int>(loops.operands.size());
  kernel.half_vectors = machine.skylake_server && machine.target.avx512() && plain &&
                        bytes > machine.l1_bytes &&
                        work_of(kernel.program) <= (bytes > machine.l2_bytes ? 5 : 2) * moved;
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
  choose_walk(kernel);
  return kernel;
}

ElementwisePlan plan_elementwise(const graph::Stage& stage, const Machine& machine,
                                 double direct_nanoseconds) {
  Loops loops{{stage.extents.begin(), stage.extents.end()}};
  for (const graph::Access& input : stage.inputs) loops.add(input, input.strides);
  for (const graph::Access& output : stage.outputs) loops.add(output, output.strides);
  loops = collapse(loops, static_cast<int>(stage.inputs.size()));
  if (loops.rank() == 0) {
    loops.extents = {1};
    for (Operand& operand : loops.operands) operand.strides = {size_of(operand.dtype)};
  }
  loops = pair_for_tiles(std::move(loops), stage.inputs.size());

  ElementwisePlan plan;
  plan.nanoseconds = estimate_nanoseconds(loops, stage.program, machine);
  plan.kernel = describe_elementwise(machine.target, stage.program, loops);
  const bool long_row = loops.extents.back() > 2 * kInnerElements;
  plan.direct = plan.nanoseconds < direct_nanoseconds && !long_row;
  if (!plan.direct) divide_loops(plan, loops);
  plan_memory(plan, loops, machine);
  return plan;
}

std::string ElementwisePlan::explain() const {
  std::vector<std::int64_t> extents = outer.extents;
  for (const std::int64_t extent : kernel.extents)
    extents.push_back(kernels::actual_extent(extent, split_extent, 0));
  std::string text = "elementwise, collapsed to " + list_text(extents) + "\n";
  if (direct) return text + "one exact kernel on the calling thread\n";
  if (outer.rank() > 0) text += "the kernel is called for each of " + list_text(outer.extents) + "\n";
  text += "its count is " + std::to_string(split_extent) + ", which threads divide at multiples of " +
          std::to_string(granule) + "\n";
  if (may_stream) text += "aligned outputs bypass the caches\n";
  return text;
}

}  // namespace shapejit::plan
