#pragma once

#include <string>

#include "cli/problem.hpp"

namespace shapejit::cli {

// In seconds.
struct Timings {
  double compile;  // planning and generating code, with nothing cached
  double call;     // Function::call, which checks the operands and looks the kernel up
  double run;      // Kernel::run
};

// Medians of repeated runs on random operands. It takes about a second, and empties the cache.
Timings measure(const Problem& problem);

// Three digits and a unit, such as "12.3 us".
std::string duration_text(double seconds);

}  // namespace shapejit::cli
