#pragma once

#include <deque>
#include <span>
#include <vector>

#include "kernels/nest.hpp"
#include "kernels/reduction/reduction.hpp"

namespace shapejit::kernels {

// The pointers of a Reduction kernel. Each operand has one that stays at the start of the block. The steps
// take turns with a few more, which do the walking, so only those need registers.
class RowCursors {
 public:
  RowCursors(x86::Listing& code, const Reduction& kernel);

  void for_each_block(const std::function<void()>& body);
  // Runs `body` with cursors at the block's start in the given operands.
  void with_operands(std::span<const int> operands, const std::function<void()>& body);
  // Walks all the dimensions of a row but its columns.
  void for_each_run(const std::function<void()>& body) { walk_to_columns(Reduction::kRows + 1, body); }
  Nest& nest() { return nest_; }

  // One more operand, on the stack.
  int lane_totals() const { return static_cast<int>(operands_.size()) - 1; }
  x86::Address at(int operand) const;
  // Where the current row keeps a whole vector of partial results for a fold, when vectors run along rows.
  x86::Address lane_total(std::size_t fold, int further_rows = 0) const;

 private:
  void aim(int cursor, int operand);
  void walk_to_columns(int dim, const std::function<void()>& body);

  x86::Listing& code_;
  const Reduction& kernel_;
  std::vector<Operand> operands_;  // the kernel's, then the lane totals
  Nest blocks_;
  std::vector<int> starts_;  // for each operand, its index in `blocks_`
  Nest nest_;
  std::deque<Operand> cursors_;  // each with the strides and offset of the operand that it is in
  std::vector<int> cursor_of_;   // for each index in `blocks_`
};

}  // namespace shapejit::kernels
