#include "plan/reduction/scans.hpp"

#include <utility>
#include <vector>

#include "ir/scan.hpp"

namespace shapejit::plan {

kernels::RowStep with_starts_added(kernels::RowStep sweep, std::span<const int> starts) {
  ir::Program& program = sweep.program;
  sweep.operands.insert(sweep.operands.begin() + std::ssize(program.inputs), starts.begin(), starts.end());
  const auto append = [&](const ir::Instruction& instruction) {
    program.instructions.push_back(instruction);
    return static_cast<ir::ValueId>(program.instructions.size()) - 1;
  };
  std::vector<ir::ValueId> ids;
  for (ir::Instruction each : std::exchange(program.instructions, {})) {
    for (ir::ValueId& arg : each.args) arg = arg == ir::kNoValue ? arg : ids[arg];
    ir::ValueId& id = ids.emplace_back(append(each));
    if (!ir::is_scan(each.op)) continue;
    const ir::ValueId start =
        append({.op = ir::Op::kInput, .type = each.type, .immediate = program.inputs.size()});
    program.inputs.push_back(ir::storage_type(each.type));
    id = append({ir::Op::kAdd, each.type, {id, start, ir::kNoValue, ir::kNoValue}});
  }
  for (ir::Output& output : program.outputs) output.value = ids[output.value];
  return sweep;
}

kernels::RowStep up_to_scan(kernels::RowStep sweep, std::span<const int> totals) {
  ir::Program& program = sweep.program;
  ir::ValueId last = ir::scans_in(program)[totals.size() - 1];
  program.instructions.resize(last + 1);
  program.outputs.clear();
  sweep.operands.resize(program.inputs.size());
  sweep.folds.clear();
  ir::Instruction& scan = program.instructions.back();
  if (ir::is_float(scan.type)) {
    sweep.carries.assign(totals.begin(), totals.end());
    return sweep;
  }
  // Integers have one total in any order, and a fold finds it sooner.
  scan.op = ir::Op::kConvert;
  if (program.instructions[scan.args[0]].type == scan.type) {
    last = scan.args[0];
    program.instructions.pop_back();
  }
  program.outputs.push_back({last, DType::kI64});
  sweep.operands.push_back(totals.back());
  sweep.folds.push_back(ir::Op::kAdd);
  return sweep;
}

kernels::RowStep zeros(DType dtype, ir::Features features) {
  return {.program = {{}, {{ir::Op::kConstant, ir::compute_type(dtype)}}, {{0, dtype}}, features},
          .operands = {0}};
}

kernels::RowStep running_sum(DType dtype, ir::Features features) {
  ir::Program program = ir::copy_program(dtype, dtype, features);
  program.instructions.push_back(
      {ir::Op::kRunningSum, ir::compute_type(dtype), {0, ir::kNoValue, ir::kNoValue, ir::kNoValue}});
  program.outputs.front().value = 1;
  return {.program = std::move(program), .operands = {0, 1}, .sweeps = true};
}

}  // namespace shapejit::plan
