#pragma once

#include "calls/case.hpp"
#include "calls/random.hpp"
#include "x86/target.hpp"

namespace shapejit::test {

// Gives an open case random inputs, and expects of code for `target` what the interpreter makes of them in
// row-major layouts. That resets the overrides and clears the cache. Any other case stays as it is.
Case interpreted(Case c, x86::Target target, Random& random);

}  // namespace shapejit::test
