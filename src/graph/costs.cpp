#include "graph/costs.hpp"

namespace shapejit::graph {
namespace {

double weight_of(const ir::Instruction& instruction, ir::Features features) {
  constexpr double kDivision = 12;
  constexpr double kGather = 24;
  switch (instruction.op) {
    case ir::Op::kInput:
    case ir::Op::kConstant:
    case ir::Op::kBitcast:
      return 0;
    case ir::Op::kDiv:
    case ir::Op::kSqrt:
      return kDivision;
    case ir::Op::kLookup:
      return instruction.table().size * ir::bytes_of(instruction.type) > features.register_table_bytes
                 ? kGather
                 : 1;
    default:
      return 1;
  }
}

}  // namespace

double instructions_in(const ir::Program& program) {
  double total = 0;
  for (const ir::Instruction& each : program.instructions)
    total += weight_of(each, program.features) * (ir::is_wide(each.type) ? 2 : 1);
  return total;
}

}  // namespace shapejit::graph
