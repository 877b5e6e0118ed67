#pragma once

#include <string>

#include "calls/case.hpp"
#include "calls/random.hpp"
#include "runtime/options.hpp"

namespace shapejit::test {

// A machine that this processor can stand in for, perhaps with few registers, tiny caches or forced threads.
runtime::Overrides random_overrides(Random& random);

// Makes the call by a random route, mostly in C, and aborts unless it gives what the case expects.
void check_or_abort(const Case& c, Random& random);

// Prints the case and the machine with the complaint.
[[noreturn]] void abort_with(const Case& c, const std::string& complaint);

}  // namespace shapejit::test
