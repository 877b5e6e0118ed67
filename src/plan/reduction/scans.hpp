#pragma once

#include <span>

#include "kernels/reduction/reduction.hpp"

// The sweeps that scan a row in chunks. Each chunk is scanned by itself to find its total, and the running
// sum of those gives the start of the next. Then it is scanned again, with its start added to each result.
// A chunk's last result has the very bits of the next start, so sums do not step back between chunks.
namespace shapejit::plan {

// The sweep with these operands added to the results of its running sums, one to each.
kernels::RowStep with_starts_added(kernels::RowStep sweep, std::span<const int> starts);

// A sweep that only finds the total of one scan. `totals` has an operand for it, after one for each earlier
// scan.
kernels::RowStep up_to_scan(kernels::RowStep sweep, std::span<const int> totals);

// Of operand 0, once for each row.
kernels::RowStep zeros(DType dtype, ir::Features features);
// From operand 0 to operand 1.
kernels::RowStep running_sum(DType dtype, ir::Features features);

}  // namespace shapejit::plan
