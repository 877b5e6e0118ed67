#include "plan/elementwise/planner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "ir/passes.hpp"
#include "plan/elementwise/memory.hpp"
#include "plan/elementwise/walk.hpp"
#include "plan/gathers.hpp"
#include "x86/narrow_arithmetic.hpp"

namespace shapejit::plan {
namespace {

using kernels::Elementwise;

// Elements inside the dimension that threads divide: few enough to balance, and enough to hide a call.
constexpr std::int64_t kInnerElements = 4096;

// Puts next to the innermost loop the dimension along which an input that strides across it is contiguous.
// Rows that would fill half a vector at most keep the dimension in which the outputs continue.
Loops pair_for_tiles(Loops loops, std::size_t inputs, const x86::Target& target) {
  const int rows = loops.rank() - 2;
  const auto continues = [&](const Strided& output) {
    return output.strides[rows] == loops.extents.back() * output.strides.back();
  };
  for (const Strided& input : std::span(loops.operands).first(inputs)) {
    for (int dim = 0; dim <= rows; ++dim) {
      if (input.is_positions ||
          !kernels::wants_transposing(input.dtype, input.strides[dim], input.strides.back()))
        continue;
      const auto outputs = std::span(loops.operands).subspan(inputs);
      const bool keeps_items = dim < rows && std::ranges::all_of(outputs, continues) &&
                               2 * loops.extents.back() * size_of(outputs[0].dtype) <= target.vector_bytes();
      std::vector<int> order = dims_between(0, loops.rank());
      std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end() - (keeps_items ? 2 : 1));
      return loops.select(order);
    }
  }
  return loops;
}

Loops order_loops(const Loops& given, std::size_t inputs, const x86::Target& target) {
  Loops loops = collapse(given, static_cast<int>(inputs));
  if (loops.rank() == 0) {
    loops.extents = {1};
    for (Strided& operand : loops.operands) operand.strides = {size_of(operand.dtype)};
  }
  return pair_for_tiles(std::move(loops), inputs, target);
}

// A kernel does that once, before its loops.
ir::Program without_scalar_work(const ir::Program& program, const Loops& loops) {
  std::vector<bool> is_scalar;
  for (const Strided& operand : loops.operands)
    is_scalar.push_back(std::ranges::count(operand.strides, 0, &Amount::value) == loops.rank());
  return std::ranges::count(is_scalar, true) == 0 ? program : ir::hoist(program, is_scalar).inner;
}

int widest_lane_bytes(const ir::Program& inner) { return inner.is_wide() ? 8 : 4; }

// Along plain runs.
int narrowest_lane_bytes(const ir::Program& inner, const Loops& loops) {
  int widest_element = 1;
  for (const Strided& operand : loops.operands) {
    if (operand.strides.back() != 0) widest_element = std::max(widest_element, size_of(operand.dtype));
  }
  for (int bytes = widest_element; bytes < 4; bytes *= 2) {
    if (x86::NarrowArithmetic::of(inner, bytes)) return bytes;
  }
  return widest_lane_bytes(inner);
}

bool is_one_call(const Loops& loops, double nanoseconds, const Machine& machine) {
  return nanoseconds < kMinParallelNanoseconds && loops.extents.back() <= 2 * kInnerElements &&
         bytes_of(loops) <= machine.l2_bytes && std::ranges::none_of(loops.operands, &Strided::needs_binding);
}

// Many short rows run flat, on a kernel for their length, even if it changes. There are few such lengths.
void keep_short_rows_known(Loops& loops, LaunchBuilder& builder) {
  constexpr std::int64_t kFew = 128;  // rows or columns
  Amount& columns = loops.extents.back();
  if (!columns.changes || columns >= kFew || loops.points() <= kFew * columns) return;
  columns.changes = false;
  builder.keep_strides_up_to(2 * columns);
}

// Interleaved operands in one buffer share a slot, so that the kernel sees which are fields of one record. A
// distance that changes would give a kernel for each value, unless it lies within a record.
void share_slots(Elementwise& kernel, const Loops& loops) {
  for (std::size_t i = 1; i < loops.operands.size(); ++i) {
    const Strided& operand = loops.operands[i];
    const std::int64_t stride = operand.strides.back();
    if (stride <= size_of(operand.dtype) || operand.is_positions) continue;
    for (std::size_t j = i < kernel.inputs().size() ? 0 : kernel.inputs().size(); j < i; ++j) {
      const Strided& other = loops.operands[j];
      const std::int64_t distance = operand.offset - other.offset;
      const bool is_steady = std::abs(distance) < stride || !(operand.offset.changes || other.offset.changes);
      if (other.buffer != operand.buffer || other.strides != operand.strides || !is_steady) continue;
      kernel.operands[i].slot = kernel.operands[j].slot;
      kernel.operands[i].offset = kernel.operands[j].offset + distance;
      break;
    }
  }
}

// Leaves the kernel only the inner loops, of which the runner gives it one a strip at a time.
AlignedStrips cut_into_strips(Elementwise& kernel, const Loops& loops, LaunchBuilder& builder) {
  const int walked = kernel.first_walked();
  int first = walked;
  std::int64_t inside = loops.points(first + 1, loops.rank());
  while (first > 0 && inside * loops.extents[first] <= kInnerElements) inside *= loops.extents[first--];
  const bool splits_tiles = kernel.has_tiles() && first == walked;
  const int split = splits_tiles && loops.extents[first + 1] > 4 * loops.extents[first] ? first + 1 : first;

  std::vector<int> dims = dims_between(0, first);
  dims.insert(dims.begin(), split);
  const Loops outer = loops.select(dims);
  builder.set_loops(outer, 1);
  for (const Strided& operand : outer.operands) builder.bind(operand);

  // The walk stays the one that was chosen for the whole extents.
  kernel.extents[split] = Strips::kCount;
  const auto drop_outer = [&](std::vector<Size>& sizes) {
    sizes.erase(sizes.begin(), sizes.begin() + first);
  };
  drop_outer(kernel.extents);
  for (kernels::Operand& operand : kernel.operands) drop_outer(operand.strides);
  if (kernel.dense_bytes == 0) kernel.unroll = choose_unroll(kernel);

  AlignedStrips strips{{.extent = loops.extents[split]}, static_cast<int>(kernel.inputs().size())};
  if (first == walked)
    strips.granule =
        splits_tiles || kernel.walk == Elementwise::Walk::kRows ? kernels::kLineBytes : kernel.block_extent;
  if (splits_tiles && split != first) strips.granule *= kernel.block_extent;
  const bool knows_tail = !any_changes(std::span(loops.extents).subspan(first));
  if (splits_tiles && knows_tail && (split == first || kernel.walk == Elementwise::Walk::kTiles)) {
    const std::int64_t whole = strips.extent < kernels::kLineBytes ? 0 : kernels::kLineBytes;
    kernel.least_extent = static_cast<int>(whole + strips.extent % kernels::kLineBytes);
  }
  return strips;
}

const char* pointwise_strategy(const Launch& launch) {
  const auto& kernel = std::get<Elementwise>(launch.kernels.front()->kind());
  if (kernel.has_tiles()) return "elementwise, transposing tiles";
  if (kernel.walk != Elementwise::Walk::kRows) return "elementwise, flat across short rows";
  const auto has_gaps = [](const kernels::Operand& operand) {
    const Size& stride = operand.strides.back();
    return stride != 0 && stride != size_of(operand.dtype) && !operand.is_positions;
  };
  return std::ranges::any_of(kernel.operands, has_gaps) ? "elementwise, along strided rows"
                                                        : "elementwise, along rows";
}

std::string explain_pointwise(const Loops& loops, const Launch& launch) {
  std::string text = fmt::format("elementwise, collapsed to [{}]\n", fmt::join(loops.extents, ", "));
  const auto* strips = std::get_if<AlignedStrips>(&launch.work);
  if (strips == nullptr) return text + "one exact kernel on the calling thread\n";
  if (strips->copies_bytes) text += "memmove stands in for the kernel\n";
  if (!launch.bindings.outer_extents.empty())
    text += fmt::format("the kernel is called for each of {}\n", launch.bindings.outer_extents);
  return fmt::format("{}its count is {}, which threads divide at multiples of {}\n{}", text, strips->extent,
                     strips->granule, strips->may_stream ? "aligned outputs bypass the caches\n" : "");
}

}  // namespace

double estimate_pointwise(const Loops& loops, const ir::Program& program, const Machine& machine) {
  constexpr double kVectorsPerNanosecond = 6;
  const auto points = static_cast<double>(loops.points());
  if (machine.target.isa == x86::Isa::kNone) return 2 * points * work_of(program);

  const ir::Program inner = without_scalar_work(program, loops);
  const bool is_plain = has_long_plain_runs(loops, loops.rank() - 1);
  const int lane_bytes = is_plain ? narrowest_lane_bytes(inner, loops) : widest_lane_bytes(inner);
  const double vectors = points * work_of(inner) * lane_bytes / machine.target.vector_bytes();

  const std::int64_t bytes = bytes_of(loops);
  const double rough =
      std::max(machine.nanoseconds_to_move(static_cast<double>(bytes)), vectors / kVectorsPerNanosecond);
  return rough / (is_plain ? speedup_of_plain_runs(inner, bytes, machine) : 1) +
         nanoseconds_to_displace(loops, loops.rank() - 1, machine);
}

Elementwise describe_pointwise(const ir::Program& program, const Loops& given, std::span<const int> slots,
                               const x86::Target& target, LaunchBuilder& builder) {
  const Loops loops = order_loops(given, program.inputs.size(), target);
  Elementwise kernel{target, program};
  for (const Amount extent : loops.extents) kernel.extents.push_back(builder.extent(extent));
  for (const Strided& operand : loops.operands) {
    kernel.operands.push_back(builder.describe(operand, slots[kernel.operands.size()], loops.rank()));
    kernel.operands.back().offset = builder.extent(operand.offset);
  }
  return with_walk(std::move(kernel));
}

StagePlan plan_pointwise(const ir::Program& program, const Loops& given, const Context& context) {
  const Machine& machine = context.machine;
  Loops loops = order_loops(given, program.inputs.size(), machine.target);
  const double nanoseconds = estimate_pointwise(loops, program, machine);
  const bool one_call = is_one_call(loops, nanoseconds, machine);

  LaunchBuilder builder(1, one_call);
  builder.launch.nanoseconds = nanoseconds;
  keep_short_rows_known(loops, builder);
  Elementwise kernel{machine.target, program};
  for (const Amount extent : loops.extents) kernel.extents.push_back(builder.extent(extent));
  for (int slot = 0; const Strided& operand : loops.operands)
    kernel.operands.push_back(builder.describe(operand, slot++, loops.rank()));
  share_slots(kernel, loops);
  kernel = with_walk(std::move(kernel));

  AlignedStrips* strips = nullptr;
  if (!one_call) {
    strips = &builder.launch.work.emplace<AlignedStrips>(cut_into_strips(kernel, loops, builder));
    plan_stores(*strips, kernel, loops, machine);
  }
  plan_fetching(kernel, loops, machine);
  if (strips != nullptr && strips->may_stream) {
    builder.add(kernel);
    kernel.streaming = true;
  }
  builder.add(std::move(kernel));

  StagePlan plan(std::move(builder.launch));
  if (context.explains) {
    plan.strategy = pointwise_strategy(plan.steps.front().launch);
    plan.explanation = explain_pointwise(loops, plan.steps.front().launch);
  }
  return plan;
}

StagePlan plan_body(const graph::Stage& stage, graph::Pointwise /*body*/, const Loops& loops,
                    const Context& context) {
  StagePlan plan = plan_pointwise(stage.program, loops, context);
  if (stage.only_copies()) {
    const Strided& from = loops.operands[0];
    const Strided& to = loops.operands[1];
    plan.in_place = {from.buffer, to.buffer, from.offset - to.offset};
    if (context.explains) plan.explanation += "in place, it is skipped\n";
  }
  return plan;
}

}  // namespace shapejit::plan
