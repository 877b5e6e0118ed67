#include "plan/gathers.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

namespace shapejit::plan {

bool moves_by_rows(const Loops& loops, const Strided& operand, int dim) {
  return std::abs(operand.strides[dim]) == size_of(operand.dtype) &&
         loops.extents[dim] >= kShortestGatheredRow;
}

bool is_one_value_along(const Loops& loops, int dim, const ir::Program& program, ir::ValueId value) {
  std::vector<bool> varies;
  for (const ir::Instruction& each : std::span(program.instructions).first(value + 1)) {
    const auto arg_varies = [&](ir::ValueId arg) { return arg != ir::kNoValue && varies[arg]; };
    varies.push_back(each.op == ir::Op::kInput ? loops.operands[each.immediate].strides[dim] != 0
                                               : std::ranges::any_of(each.args, arg_varies));
  }
  return !varies.back();
}

double nanoseconds_to_displace(const Loops& loops, int dim, const Machine& machine) {
  // For a row or a lone element, as what is indexed fits the second cache or does not.
  constexpr double kNear = 0.3;
  constexpr double kFar = 1;
  const auto points = static_cast<double>(loops.points());
  double total = 0;
  for (const Strided& operand : loops.operands) {
    if (operand.reach == 0) continue;
    const double each = operand.reach <= machine.l2_bytes ? kNear : kFar;
    total += moves_by_rows(loops, operand, dim)
                 ? points / static_cast<double>(loops.extents[dim]) * each +
                       machine.nanoseconds_to_move(points * size_of(operand.dtype))
                 : points * each;
  }
  return total;
}

}  // namespace shapejit::plan
