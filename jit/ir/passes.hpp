#pragma once

#include <vector>

#include "ir/program.hpp"

namespace shapejit::ir {

// Drops what no output needs. Unused inputs keep their numbers.
Program remove_dead_code(Program program);

// A program in two parts. `outer` has the original's inputs, and computes what a loop does not change.
// `inner` has the original's inputs, then one for each output of `outer`.
struct Hoisted {
  // A gather whose displacement does not change. `inner` reads its input plainly, so that must be moved.
  struct Move {
    int input;
    int displacement;  // another input of `inner`
  };

  Program outer;
  Program inner;
  std::vector<Move> moves;
};

// An input that needs no arithmetic stays an input of `inner`.
Hoisted hoist(const Program& program, const std::vector<bool>& input_is_invariant);

// Turns a constant into the program's last input, and gives the bits that it had.
std::uint64_t make_input(Program& program, ValueId constant);

// The most values, constants aside, that are alive at once.
int peak_live_values(const Program& program);

}  // namespace shapejit::ir
