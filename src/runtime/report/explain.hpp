#pragma once

#include <span>
#include <string>

#include "runtime/plan.hpp"

namespace shapejit::runtime {

// The call, a line for each stage, each stage's loops, and then each kernel's IR and machine code. A plan
// keeps no text: this plans its stages again, but compiles nothing. If `shown` lists any kernels, the others
// are only named.
std::string explain(const Plan& plan, std::span<const Routine* const> shown = {});

}  // namespace shapejit::runtime
