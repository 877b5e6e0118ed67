#pragma once

#include "cli/problem.hpp"

namespace shapejit::cli {

// Throws Error unless two outputs of one layout agree, as results computed in `coarsest` should.
void require_agreement(const View& generated, const View& interpreted, DType coarsest);

// Runs the kernel and the interpreter on the same random inputs, and throws Error unless they agree.
void check_against_interpreter(const Problem& problem, const Kernel& kernel);

}  // namespace shapejit::cli
