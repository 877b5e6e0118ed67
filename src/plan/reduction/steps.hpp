#pragma once

#include <span>
#include <vector>

#include "kernels/reduction/reduction.hpp"
#include "plan/loops.hpp"

namespace shapejit::plan {

// Loops whose first `kept` dimensions count the rows, and whose others run through one row.
struct RowLoops : Loops {
  int kept = 0;

  std::int64_t rows() const { return points(0, kept); }
  std::int64_t row_length() const { return points() / rows(); }
  // Whether the operand has more than one element in a row.
  bool varies(int operand) const;
};

// Memory through which one step hands a value to a later one.
struct RowLocal {
  DType dtype;
  bool varies;           // it has an element for each of a row's, and not one for the row
  bool is_usual = true;  // or else only rows in doubt need it
};

struct RowSteps {
  std::vector<kernels::RowStep> steps;
  std::vector<RowLocal> locals;  // numbered as operands after those of the loops
};

struct StepRules {
  int vector_dim = 0;      // the dimension along which vectors run
  int most_folds = 1;      // in one sweep
  bool keeps_rows = true;  // whether a local may hold whole rows
};

// Cuts the program of a stage with reductions into the fewest sweeps, and the work that is done once a row
// between them. What a later sweep would find costly to compute again is kept, if possible in an output.
// What only unlikely selects need goes into steps that run if a row is in doubt: if one of their masks is
// set. No output is written before the last read of an input that it may share its place with.
RowSteps cut_into_steps(const ir::Program& program, std::span<const ir::Op> folds, const RowLoops& loops,
                        const StepRules& rules);

// Gives its number. The locals, which come after it, are numbered anew.
int add_operand(RowSteps& steps, RowLoops& loops, Strided operand);

// A mean divides by the length of its row, which would make a kernel for each length. So this turns the
// constant divisors of what is done once a row into operands among a launch's constants, and gives those.
std::vector<std::uint64_t> lift_divisors(RowSteps& steps, RowLoops& loops);

}  // namespace shapejit::plan
