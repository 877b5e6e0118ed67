#include "kernels/reduction/reduction.hpp"

#include <fmt/ranges.h>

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
  if (fold == ir::Op::kMul) return "product";
  if (fold == ir::Op::kMinimum) return "minimum or NaN";
  return fold == ir::Op::kMax ? "maximum" : "minimum";
}

std::string step_text(const RowStep& step, ir::ProgramPrinter& print) {
  std::string text =
      fmt::format("{}{}; reads operands {}", when_text(step.when),
                  step.sweeps ? fmt::format("sweep, {} interleaved", step.unroll) : "once a row",
                  fmt::join(std::span(step.operands).first(step.program.inputs.size()), " "));
  for (std::size_t i = 0; i < step.stored_outputs(); ++i) {
    text += i < step.folds.size() ? fmt::format("; {} in {}", fold_text(step.folds[i]), step.output(i))
                                  : fmt::format("; writes {}", step.output(i));
  }
  for (const int operand : step.carries) text += fmt::format("; carries a scan in {}", operand);
  if (step.checks) text += "; finds rows in doubt";
  for (const int operand : step.prefetches) text += fmt::format("; prefetches {}", operand);
  return text + "\nIR:\n" + print(step.program);
}

}  // namespace

std::string Reduction::name() const {
  return fmt::format("rows_{}_{}", name_of(operands.front().dtype),
                     sizes_text(std::span(extents).subspan(kRows), "x"));
}

std::string Reduction::explain(ir::ProgramPrinter& print) const {
  const std::span all(extents);
  std::string text = fmt::format(
      "{} rows of {}\nvectors run {}", sizes_text(all.first(kRows + 1), " blocks of "),
      sizes_text(all.subspan(kRows + 1), " "), walk == Walk::kAlong ? "along each row" : "across the rows");
  text += segment > 0 ? fmt::format(", and fold {} columns at a time\n", segment) : "\n";
  for (std::size_t i = 0; i < operands.size(); ++i)
    text += operand_text(fmt::format("operand {}", i), operands[i]);
  for (std::size_t i = 0; i < steps.size(); ++i)
    text += fmt::format("step {}: {}", i + 1, step_text(steps[i], print));
  return text;
}

}  // namespace shapejit::kernels
