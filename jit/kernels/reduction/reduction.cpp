#include "kernels/reduction/reduction.hpp"

#include <algorithm>

#include "ir/fold.hpp"

namespace shapejit::kernels {
namespace {

const char* when_text(When when) {
  if (when == When::kAlways) return "";
  return when == When::kInDoubt ? "if a row is in doubt, " : "if no row is in doubt, ";
}

const char* fold_text(ir::Op fold) {
  if (fold == ir::kSumOfSquares) return "sum of squares";
  if (fold == ir::Op::kAdd) return "sum";
  return fold == ir::Op::kMax ? "maximum" : "minimum";
}

std::string step_text(const RowStep& step) {
  std::string text = when_text(step.when);
  text += step.sweeps ? "sweep, " + std::to_string(step.unroll) + " interleaved" : "once a row";
  text += "; reads operands";
  for (std::size_t i = 0; i < step.program.inputs.size(); ++i) text += " " + std::to_string(step.operands[i]);
  for (std::size_t i = 0; i < step.stored_outputs(); ++i) {
    text += i < step.folds.size() ? "; " + std::string(fold_text(step.folds[i])) + " in " : "; writes ";
    text += std::to_string(step.output(i));
  }
  if (step.checks) text += "; finds rows in doubt";
  for (const int operand : step.prefetches) text += "; prefetches " + std::to_string(operand);
  return text + "\nIR:\n" + ir::to_string(step.program);
}

}  // namespace

std::string Rows::key() const {
  Key key;
  key.add('R', target, length_slot, extents, operands, walk, most_rows, row_tail, column_tail, segment,
          unrolls_columns, stack_bytes);
  for (const RowStep& step : steps)
    key.add(step.program, step.operands, step.sweeps, step.folds, step.unroll, step.prefetches,
            step.unrolls_rows, step.when, step.checks);
  return key.take();
}

std::string Rows::name() const {
  std::string text = "rows_" + std::string(name_of(operands.front().dtype));
  for (std::size_t dim = kRows; dim < extents.size(); ++dim)
    text += (dim == kRows ? "_" : "x") + extent_text(extents[dim]);
  return text;
}

std::string Rows::explain() const {
  std::string text = extent_text(extents[kBlocks]) + " blocks of " + extent_text(extents[kRows]) + " rows of";
  for (std::size_t dim = kRows + 1; dim < extents.size(); ++dim) text += " " + extent_text(extents[dim]);
  text += walk == Walk::kAlong ? "\nvectors run along each row" : "\nvectors run across the rows";
  text += segment > 0 ? ", and fold " + std::to_string(segment) + " columns at a time\n" : "\n";
  for (int i = 0; i < std::ssize(operands); ++i)
    text += operand_text("operand " + std::to_string(i), operands[i], length_slot);
  for (std::size_t i = 0; i < steps.size(); ++i)
    text += "step " + std::to_string(i + 1) + ": " + step_text(steps[i]);
  return text;
}

}  // namespace shapejit::kernels
