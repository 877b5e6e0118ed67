#include "plan/reduction/program.hpp"

#include <algorithm>

#include "ir/unlikely.hpp"

namespace shapejit::plan {

ir::ValueId term_behind(const ir::Program& program, std::size_t folds, const ir::Instruction& instruction) {
  const std::size_t from_end = program.inputs.size() - instruction.immediate;
  const bool is_total = instruction.op == ir::Op::kInput && from_end <= folds;
  return is_total ? program.outputs[program.outputs.size() - from_end].value : ir::kNoValue;
}

void mark_sources(const ir::Program& program, std::size_t folds, ir::Instruction instruction, Marks& marks) {
  if (instruction.op == ir::Op::kInput) instruction.args[0] = term_behind(program, folds, instruction);
  for (const ir::ValueId source : instruction.args) {
    if (source != ir::kNoValue) marks[source] = true;
  }
}

Marks usual_values(const ir::Program& program, std::size_t folds) {
  Marks usual(program.instructions.size());
  for (std::size_t i = 0; i + folds < program.outputs.size(); ++i) usual[program.outputs[i].value] = true;
  for (auto id = std::ssize(usual) - 1; id >= 0; --id) {
    if (!usual[id]) continue;
    ir::Instruction instruction = program.instructions[id];
    if (ir::is_unlikely(instruction)) instruction.args[1] = ir::kNoValue;
    mark_sources(program, folds, instruction, usual);
  }
  return usual;
}

UsualWork usual_work_of(const ir::Program& program, std::size_t folds) {
  const Marks usual = usual_values(program, folds);
  auto instructions = static_cast<int>(program.outputs.size() - folds);
  Marks terms(usual.size());
  for (std::size_t id = 0; id < usual.size(); ++id) {
    const ir::Instruction& each = program.instructions[id];
    if (!usual[id] || each.op == ir::Op::kConstant || each.op == ir::Op::kBitcast) continue;
    const ir::ValueId term = term_behind(program, folds, each);
    instructions += term == ir::kNoValue ? 1 : 2;
    if (term != ir::kNoValue) terms[term] = true;
  }
  return {instructions, static_cast<int>(std::ranges::count(terms, true))};
}

}  // namespace shapejit::plan
