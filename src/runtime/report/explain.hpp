#pragma once

#include <string>

#include "runtime/plan.hpp"

namespace shapejit::runtime {

// The call, then each stage's loops, and each kernel's IR and machine code. A plan keeps no text: this plans
// its stages again, but compiles nothing.
std::string explain(const Plan& plan);

}  // namespace shapejit::runtime
