#pragma once

#include <span>
#include <vector>

#include "kernels/operand.hpp"

namespace shapejit::kernels {

// Operands that are fields of the same records, as the channels of pixels are. The records follow each other
// along the columns, so vectors can move them whole.
struct Record {
  static constexpr int kUnused = -1;

  std::vector<int> operands;  // one for each field, and the first is used
  int used = 0;
  int last_used = 0;

  int fields() const { return static_cast<int>(operands.size()); }
  // Gathering a few fields costs less than splitting all.
  bool is_worth_splitting() const { return 2 * used >= fields(); }
};

// Those with two used fields or more. The columns are dimension `dim`.
std::vector<Record> find_records(std::span<const Operand> operands, int dim);

}  // namespace shapejit::kernels
