#include "plan/reduction/lookahead.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "ir/builder.hpp"
#include "ir/passes.hpp"
#include "ir/scan.hpp"
#include "plan/gathers.hpp"
#include "plan/launch.hpp"

namespace shapejit::plan {
namespace {

constexpr int kIndicesAhead = 16;
// Second caches that a table must fill, for prefetching its rows to save more than it costs.
constexpr std::int64_t kPrefetchedTableCaches = 2;

// The one input of a displacement that changes within a row, if its elements follow each other there.
std::optional<int> find_indices(const ir::Program& displacement, std::span<const int> operands,
                                const RowLoops& loops) {
  std::optional<int> found;
  if (displacement.gathers() || !ir::scans_in(displacement).empty()) return found;
  for (const ir::Instruction& each : displacement.instructions) {
    if (each.op != ir::Op::kInput) continue;
    const int operand = operands[each.immediate];
    if (operand >= std::ssize(loops.operands)) return std::nullopt;
    if (!loops.varies(operand)) continue;
    const Strided& indices = loops.operands[operand];
    const std::int64_t stride = indices.strides.back();
    if (found || indices.is_positions || indices.strides[loops.kept - 1] != 0 || stride <= 0 ||
        std::cmp_greater(stride, sizeof(std::int64_t)))
      return std::nullopt;
    found = static_cast<int>(each.immediate);
  }
  return found;
}

// As positions: how many more of them follow without a gap, also in later rows.
Strided indices_left(const Strided& indices, const RowLoops& loops) {
  constexpr int kSize = size_of(DType::kI32);
  Strided left{Bindings::kPositions, DType::kI32, std::vector<Amount>(loops.rank()), 0, true};
  Amount run = 1;
  for (int dim = loops.rank() - 1; dim >= 0; --dim) {
    if (indices.strides[dim] == 0) continue;
    if (indices.strides[dim] != run * indices.strides.back() || run * loops.extents[dim] > INT32_MAX) break;
    left.strides[dim] = run * -kSize;
    run = run * loops.extents[dim];
  }
  left.offset = (run + -1) * kSize;
  return left;
}

// It gives the step two more inputs, and an output that has no operand.
void prefetch_ahead_of(const ir::Instruction& gather, kernels::RowStep& step, RowSteps& steps,
                       RowLoops& loops) {
  ir::Program displacement = step.program;
  displacement.outputs = {{gather.args[1], DType::kI64}};
  displacement = ir::remove_dead_code(std::move(displacement));
  const std::optional<int> input = find_indices(displacement, step.operands, loops);
  if (!input) return;
  const Strided indices = loops.operands[step.operands[*input]];
  const std::array more{step.operands[*input], add_operand(steps, loops, indices_left(indices, loops))};
  step.operands.insert(step.operands.begin() + std::ssize(step.program.inputs), more.begin(), more.end());

  ir::Builder builder(step.program.features);
  std::vector<ir::Value> inputs;
  for (const DType dtype : step.program.inputs) inputs.push_back(builder.input(dtype));
  const std::vector<ir::Value> results = builder.inline_program(step.program, inputs);
  const ir::Value table = inputs[step.program.instructions[gather.args[0]].immediate];
  const ir::Value later = builder.input(indices.dtype);
  const ir::Value ahead = builder.min(builder.input(DType::kI32), kIndicesAhead);
  inputs[*input] = builder.gather(later, ahead * (indices.strides.back() / size_of(indices.dtype)));
  const ir::Value asked = builder.prefetch(table, builder.inline_program(displacement, inputs)[0]);
  for (const ir::Value result : results) builder.output(result, ir::storage_type(result.type()));
  builder.output(asked, ir::storage_type(asked.type()));
  const std::vector<ir::Output> outputs = std::exchange(step.program, builder.finish()).outputs;
  // The values are rounded already.
  for (std::size_t i = 0; i < outputs.size(); ++i) step.program.outputs[i].dtype = outputs[i].dtype;
}

}  // namespace

void prefetch_gathered_rows(RowSteps& steps, RowLoops& loops, const Machine& machine) {
  for (kernels::RowStep& step : steps.steps) {
    if (step.folds.empty() || !step.is_usual()) continue;
    const auto is_far = [&](const ir::Instruction& each) {
      if (each.op != ir::Op::kGather) return false;
      const Strided& table = loops.operands[step.operands[step.program.instructions[each.args[0]].immediate]];
      return table.reach >= kPrefetchedTableCaches * machine.l2_bytes &&
             moves_by_rows(loops, table, loops.kept - 1);
    };
    const auto gather = std::ranges::find_if(step.program.instructions, is_far);
    if (gather != step.program.instructions.end())
      prefetch_ahead_of(ir::Instruction(*gather), step, steps, loops);
  }
}

}  // namespace shapejit::plan
