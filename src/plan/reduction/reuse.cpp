#include "plan/reduction/reuse.hpp"

#include <algorithm>

#include "ir/powers_of_two.hpp"

namespace shapejit::plan {
namespace {

// Rows that hide a call, and visits that repay bringing a set to the cache.
constexpr std::int64_t kFewestRowsOfASet = 32;
constexpr std::int64_t kFewestVisits = 8;

}  // namespace

std::vector<RowLoops> cut_reused_rows(const RowLoops& loops, std::int64_t l1_bytes) {
  const int dim = loops.kept - 1;
  if (dim == 0 || loops.extents[dim - 1] < kFewestVisits || any_changes(loops.extents) ||
      loops.row_length() > l1_bytes)
    return {loops};
  std::int64_t row_bytes = 0;
  for (int i = 0; i < std::ssize(loops.operands); ++i) {
    const Strided& operand = loops.operands[i];
    if (!loops.varies(i) || operand.strides[dim] == 0) continue;
    if (operand.strides[dim - 1] != 0) return {loops};  // it streams through the cache anyway
    row_bytes += size_of(operand.dtype) * loops.row_length();
  }
  const std::int64_t rows = loops.extents[dim];
  const std::int64_t fitting = l1_bytes * 3 / 4 / std::max<std::int64_t>(row_bytes, 1);
  if (rows <= fitting || fitting < kFewestRowsOfASet) return {loops};

  const auto set = power_of_two_at_most(fitting);
  RowLoops whole = loops;
  RowLoops rest = loops;
  whole.extents[dim] = set;
  whole.extents.insert(whole.extents.begin(), rows / set);
  ++whole.kept;
  for (Strided& operand : whole.operands)
    operand.strides.insert(operand.strides.begin(), operand.strides[dim] * set);
  rest.extents[dim] = rows % set;
  for (Strided& operand : rest.operands)
    operand.offset = operand.offset + operand.strides[dim] * (rows / set * set);
  if (rows % set == 0) return {whole};
  return {whole, rest};
}

}  // namespace shapejit::plan
