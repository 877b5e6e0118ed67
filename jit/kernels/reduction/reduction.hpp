#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.hpp"
#include "kernels/operand.hpp"
#include "x86/machine_code.hpp"
#include "x86/target.hpp"

namespace shapejit::kernels {

// When a step runs. A row is "in doubt" if it takes an unlikely select, as one does whose squares overflow.
// Once a step has found such a row, the careful steps run in place of the usual ones.
enum class When : std::uint8_t { kAlways, kInDoubt, kUnlessInDoubt };

constexpr bool is_due(When when, bool in_doubt) {
  return when != (in_doubt ? When::kUnlessInDoubt : When::kInDoubt);
}

// One program of a Reduction kernel. Steps hand values to each other through operands.
struct RowStep {
  ir::Program program;
  std::vector<int> operands;  // the kernel's operand behind each input, then each output
  bool sweeps = false;        // it runs at every element of a row, and not once for the row
  // The first outputs of a sweep are folded, each to one value for the row. They have one width.
  std::vector<ir::Op> folds;
  int unroll = 1;               // a power of two, up to 8
  std::vector<int> prefetches;  // operands that a sweep brings into the cache for a later one
  bool unrolls_rows = false;    // along short rows, so that their totals never leave the registers
  When when = When::kAlways;
  bool checks = false;  // its last output, which has no operand, is whether the row is in doubt
  // An operand for each scan of a sweep, in which it leaves its last result in each row. Only segments across
  // rows need them, to go on from there.
  std::vector<int> carries;
  int segments = 1;  // that a sweep across rows takes at once, if it folds nothing

  ir::Type fold_type(std::size_t index) const { return ir::compute_type(program.outputs[index].dtype); }
  // Whether 64-bit values beside them leave the terms half a vector each.
  bool folds_halves() const { return !folds.empty() && program.is_wide() && !ir::is_wide(fold_type(0)); }
  bool is_usual() const { return is_due(when, false); }
  std::size_t stored_outputs() const { return operands.size() - program.inputs.size(); }
  int output(std::size_t index) const { return operands[program.inputs.size() + index]; }
  bool operator==(const RowStep&) const = default;
};

// Reductions with the pointwise work around them. A row is all the elements that are folded together. Every
// step runs over one block of rows before the next step does: the block stays in the cache, its rows hide
// each other's latency, and what is done once for a row is done for all of them in one vector.
// The order of a row's terms follows from its extents, the walk and the segment, and never from a step's
// program or its unrolling. One row in doubt puts its block in doubt, and the steps that then run give the
// other rows the same bits as the usual ones.
struct Reduction {
  enum class Walk : std::uint8_t {
    kAlong,   // the lanes of a vector lie in one row, and are folded at its end
    kAcross,  // each lane has a row of its own
  };

  // The first dimensions. Those of a row follow, and the last of them is called the columns.
  static constexpr int kBlocks = 0;
  static constexpr int kRows = 1;

  static constexpr int kOnStack = -1;  // the slot of operands that live in `stack_bytes`

  x86::Target target;
  std::vector<Size> extents;
  std::vector<Operand> operands;
  std::vector<RowStep> steps;
  Walk walk = Walk::kAlong;
  int most_rows = 1;  // of a block
  // What whole vectors may leave of a count of rows, if they run across them, and of a count of columns.
  int row_tail = 0;
  int column_tail = 0;
  // The columns that are folded before they join the row's total, which keeps a sum accurate. Across
  // rows, 0 stands for all.
  int segment = 0;
  bool unrolls_columns = false;  // with kAcross, so that short rows share their loads
  int stack_bytes = 0;

  int columns_dim() const { return static_cast<int>(extents.size()) - 1; }

  std::string name() const;
  std::string explain(ir::ProgramPrinter& print) const;
  x86::MachineCode generate() const;
  void interpret(Arguments arguments) const;
  bool operator==(const Reduction&) const = default;
};

}  // namespace shapejit::kernels
