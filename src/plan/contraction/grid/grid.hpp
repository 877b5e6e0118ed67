#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ir/window.hpp"

namespace shapejit::plan {

// A summation as a grid of cells, which threads divide. One call of a kernel sums all of a cell. The
// bindings' outer loops step from cell to cell, and their work has a dimension for each Clip.
struct ProductGrid {
  // A kernel reads a factor in the first slots. If that is a copy, it is made from the source to the copy.
  // The summation's other operands follow, and then the start of each lookahead.
  enum Slot : std::uint8_t { kA, kB, kSourceA, kSourceB, kCopyA, kCopyB, kEpilogue };
  static constexpr int kNoKernel = -1;

  // Cells along one loop differ in their length, or in the padding that they meet.
  struct Cut {
    int loop;
    std::vector<std::int64_t> ends;  // of each run of cells that are alike
  };

  // The numbers of the kernels for one kind of cell.
  struct Kernels {
    int multiply = 0;
    std::array<int, 2> packs{kNoKernel, kNoKernel};
  };

  // A window whose axis is a loop. Kernels start at its first tap that is no padding, and take the number of
  // such taps as the symbol with this clip's number.
  struct Clip {
    ir::Window window;
    std::int64_t taps;
  };

  std::vector<Cut> cuts;
  std::vector<Kernels> kinds;  // for each combination of runs, in row-major order
  std::vector<Clip> clips;
  std::array<std::vector<int>, 2> loops_of_copies;  // along which each factor is packed anew
  bool packs = false;  // a thread's scratch then starts with a line that says what its copies hold
};

}  // namespace shapejit::plan
