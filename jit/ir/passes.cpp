#include "ir/passes.hpp"
#include "ir/ranges.hpp"

#include <algorithm>
#include <utility>

namespace shapejit::ir {

bool Program::is_wide() const {
  return std::ranges::any_of(instructions, [](const Instruction& each) { return ir::is_wide(each.type); });
}

bool Program::gathers() const { return std::ranges::any_of(instructions, &Instruction::is_displaced); }

bool Program::gathers_from(std::size_t input) const {
  return std::ranges::any_of(instructions, [&](const Instruction& each) {
    return each.is_displaced() && instructions[each.args[0]].immediate == input;
  });
}

Program remove_dead_code(Program program) {
  auto& instructions = program.instructions;
  constexpr ValueId kNeeded = 0;
  std::vector<ValueId> new_ids(instructions.size(), kNoValue);
  for (const Output& output : program.outputs) new_ids[output.value] = kNeeded;
  for (auto id = std::ssize(instructions) - 1; id >= 0; --id) {
    if (new_ids[id] == kNoValue) continue;
    for (const ValueId arg : instructions[id].args) {
      if (arg != kNoValue) new_ids[arg] = kNeeded;
    }
  }
  ValueId kept = 0;
  for (std::size_t id = 0; id < instructions.size(); ++id) {
    if (new_ids[id] == kNoValue) continue;
    instructions[kept] = instructions[id];
    for (ValueId& arg : instructions[kept].args) arg = arg == kNoValue ? arg : new_ids[arg];
    new_ids[id] = kept++;
  }
  instructions.resize(kept);
  for (Output& output : program.outputs) output.value = new_ids[output.value];
  return program;
}

Hoisted hoist(const Program& program, const std::vector<bool>& input_is_invariant) {
  const auto& instructions = program.instructions;
  std::vector<bool> invariant(instructions.size());
  std::vector<bool> needed_inside(instructions.size());
  for (std::size_t id = 0; id < instructions.size(); ++id) {
    const Instruction& instruction = instructions[id];
    invariant[id] = instruction.op == Op::kInput ? input_is_invariant[instruction.immediate]
                                                 : std::ranges::all_of(instruction.args, [&](ValueId arg) {
                                                     return arg == kNoValue || invariant[arg];
                                                   });
    for (const ValueId arg : instruction.args) {
      if (arg != kNoValue && !invariant[id]) needed_inside[arg] = true;
    }
  }
  for (const Output& output : program.outputs) needed_inside[output.value] = true;

  // A narrow dtype tells `inner` how small a value is, so that it can keep to narrow lanes.
  const bool is_narrow = std::ranges::any_of(
      program.inputs, [](DType dtype) { return compute_type(dtype) == Type::kI32 && size_of(dtype) < 4; });
  const std::vector<Range> ranges = is_narrow ? value_ranges(program) : std::vector<Range>();
  Hoisted parts{.inner = program};
  for (ValueId id = 0; id < std::ssize(instructions); ++id) {
    const Instruction& instruction = instructions[id];
    if (!invariant[id] || !needed_inside[id] || instruction.args[0] == kNoValue) continue;
    DType dtype = storage_type(instruction.type);
    if (is_narrow && dtype == DType::kI32) dtype = narrow_dtype_for(ranges[id]).value_or(dtype);
    parts.outer.outputs.push_back({id, dtype});
    parts.inner.instructions[id] = {
        .op = Op::kInput, .type = instruction.type, .immediate = parts.inner.inputs.size()};
    parts.inner.inputs.push_back(dtype);
  }
  for (Instruction& each : parts.inner.instructions) {
    if (each.op != Op::kGather || !invariant[each.args[1]]) continue;
    const Instruction& displacement = parts.inner.instructions[each.args[1]];
    if (displacement.op != Op::kInput) continue;
    each = parts.inner.instructions[each.args[0]];
    parts.moves.push_back({static_cast<int>(each.immediate), static_cast<int>(displacement.immediate)});
  }
  if (parts.outer.outputs.empty() && parts.moves.empty()) return parts;
  parts.outer =
      remove_dead_code({program.inputs, instructions, std::move(parts.outer.outputs), program.features});
  parts.inner = remove_dead_code(std::move(parts.inner));
  return parts;
}

std::uint64_t make_input(Program& program, ValueId constant) {
  Instruction& instruction = program.instructions[constant];
  instruction.op = Op::kInput;
  program.inputs.push_back(storage_type(instruction.type));
  return std::exchange(instruction.immediate, program.inputs.size() - 1);
}

int peak_live_values(const Program& program) {
  std::vector<char> alive(program.instructions.size());
  int live = 0;
  const auto revive = [&](ValueId id) {
    if (id == kNoValue || alive[id] != 0 || program.instructions[id].op == Op::kConstant) return;
    alive[id] = 1;
    ++live;
  };
  for (const Output& output : program.outputs) revive(output.value);
  int peak = live;
  for (auto id = std::ssize(program.instructions) - 1; id >= 0; --id) {
    if (alive[id] != 0) --live;
    for (const ValueId arg : program.instructions[id].args) revive(arg);
    peak = std::max(peak, live);
  }
  return peak;
}

}  // namespace shapejit::ir
