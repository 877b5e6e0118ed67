#pragma once

#include <vector>

#include "ir/program.hpp"

// A scan is the fold of a value over its row, from the first element up to the one in hand. So it alone does
// not work lane by lane, and only a kernel that sweeps rows can run it. Its type has 64 bits.
namespace shapejit::ir {

constexpr bool is_scan(Op op) { return op == Op::kRunningSum || op == Op::kRunningProduct; }

constexpr Op fold_of_scan(Op scan) { return scan == Op::kRunningSum ? Op::kAdd : Op::kMul; }

inline std::vector<ValueId> scans_in(const Program& program) {
  std::vector<ValueId> scans;
  for (ValueId id = 0; id < std::ssize(program.instructions); ++id) {
    if (is_scan(program.instructions[id].op)) scans.push_back(id);
  }
  return scans;
}

}  // namespace shapejit::ir
