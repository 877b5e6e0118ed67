#pragma once

#include <vector>

#include "ir/program.hpp"

namespace shapejit::ir {

// Drops what no output needs. Unused inputs keep their numbers.
Program remove_dead_code(Program program);

// A program in two parts. `outer` has the original's inputs, and computes what a loop does not change.
// `inner` has the original's inputs, then one for each output of `outer`.
struct Hoisted {
  Program outer;
  Program inner;
};

// An input that needs no arithmetic stays an input of `inner`.
Hoisted hoist(const Program& program, const std::vector<bool>& input_is_invariant);

// The most values, constants aside, that are alive at once.
int peak_live_values(const Program& program);

}  // namespace shapejit::ir
