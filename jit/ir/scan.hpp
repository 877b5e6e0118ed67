#pragma once

#include <vector>

#include "ir/builder.hpp"

// A scan is the fold of a value over its row, from the first element up to the one in hand. So it alone does
// not work lane by lane, and only a kernel that sweeps rows can run it. It widens its terms to 64
// bits, so that a long row of f32 neither stalls nor drifts.
namespace shapejit::ir {

constexpr bool is_scan(Op op) { return op == Op::kRunningSum || op == Op::kRunningProduct; }

constexpr Op fold_of_scan(Op scan) { return scan == Op::kRunningSum ? Op::kAdd : Op::kMul; }

inline Value scan(Op op, Value term) {
  const Type type = is_float(term.type()) ? Type::kF64 : Type::kI64;
  return term.builder().append({op, type, {term.id(), kNoValue, kNoValue, kNoValue}});
}

inline std::vector<ValueId> scans_in(const Program& program) {
  std::vector<ValueId> scans;
  for (ValueId id = 0; id < std::ssize(program.instructions); ++id) {
    if (is_scan(program.instructions[id].op)) scans.push_back(id);
  }
  return scans;
}

}  // namespace shapejit::ir
