#include "kernels/reduction/cursors.hpp"

#include <algorithm>

namespace shapejit::kernels {

static_assert(Reduction::kOnStack == x86::GprInfo::kNoSlot);

RowCursors::RowCursors(x86::Listing& code, const Reduction& kernel)
    : code_(code), kernel_(kernel), operands_(kernel.operands), blocks_(code), nest_(code) {
  std::int64_t folds = 0;
  for (const RowStep& step : kernel.steps) folds = std::max(folds, std::ssize(step.folds));
  Operand& totals = operands_.emplace_back(Operand{
      Reduction::kOnStack, DType::kF32, std::vector<Size>(kernel.extents.size()), kernel.stack_bytes});
  if (kernel.walk == Reduction::Walk::kAlong) totals.strides[Reduction::kRows] = folds * kLineBytes;
  const x86::Address stack = code.frame(static_cast<int>(
      kernel.stack_bytes + (kernel.most_rows * totals.strides[Reduction::kRows].constant())));

  for (int i = 0; i < std::ssize(operands_); ++i) {
    int twin = 0;
    while (!operands_[twin].moves_with(operands_[i])) ++twin;
    starts_.push_back(twin == i ? blocks_.add(operands_[i]) : starts_[twin]);
    if (twin == i && operands_[i].slot == Reduction::kOnStack)
      code.assign(blocks_.pointer(starts_[i]), stack + operands_[i].offset.constant());
  }
}

void RowCursors::for_each_block(const std::function<void()>& body) {
  blocks_.walk(Reduction::kBlocks, kernel_.extents[Reduction::kBlocks], {1}, [&](int) { body(); });
}

void RowCursors::with_operands(std::span<const int> operands, const std::function<void()>& body) {
  for (Operand& cursor : cursors_) std::ranges::fill(cursor.strides, 0);
  cursor_of_.assign(operands_.size(), -1);
  int used = 0;
  for (const int operand : operands) {
    if (cursor_of_[starts_[operand]] < 0) aim(cursor_of_[starts_[operand]] = used++, operand);
  }
  // Inside another walk, a count survives its own.
  nest_.walk_runs(Reduction::kBlocks, {{1, 1}}, [&](int) { body(); });
}

void RowCursors::aim(int cursor, int operand) {
  if (cursor == std::ssize(cursors_)) nest_.add(cursors_.emplace_back(Operand{x86::GprInfo::kNoSlot}));
  cursors_[cursor] = blocks_.operand(starts_[operand]);
  code_.assign(nest_.pointer(cursor), blocks_.pointer(starts_[operand]));
}

void RowCursors::walk_to_columns(int dim, const std::function<void()>& body) {
  if (dim == kernel_.columns_dim()) return body();
  nest_.walk(dim, kernel_.extents[dim], {1}, [&](int) { walk_to_columns(dim + 1, body); });
}

x86::Address RowCursors::at(int operand) const {
  const int cursor = cursor_of_[starts_[operand]];
  return nest_.at(cursor) + (operands_[operand].offset - cursors_[cursor].offset).constant();
}

x86::Address RowCursors::lane_total(std::size_t fold, int further_rows) const {
  return at(lane_totals()) + (further_rows * operands_.back().strides[Reduction::kRows].constant() +
                              static_cast<std::int64_t>(fold) * kLineBytes);
}

}  // namespace shapejit::kernels
