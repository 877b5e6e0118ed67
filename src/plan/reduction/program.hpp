#pragma once

#include <cstddef>
#include <vector>

#include "ir/program.hpp"

// Facts about the program of a stage with so many folds. Its last outputs are their terms, and its last
// inputs their totals.
namespace shapejit::plan {

using Marks = std::vector<bool>;  // one for each value of a program

// The term of the fold whose total an instruction is, or kNoValue.
ir::ValueId term_behind(const ir::Program& program, std::size_t folds, const ir::Instruction& instruction);

// Marks its arguments, or that term.
void mark_sources(const ir::Program& program, std::size_t folds, ir::Instruction instruction, Marks& marks);

// What the results need where no unlikely select is taken.
Marks usual_values(const ir::Program& program, std::size_t folds);

struct UsualWork {
  int instructions = 0;
  int terms = 0;  // that are folded, in one way or more
};

UsualWork usual_work_of(const ir::Program& program, std::size_t folds);

}  // namespace shapejit::plan
