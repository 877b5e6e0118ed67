#pragma once

#include <string>

#include "plan/machine.hpp"

namespace shapejit::runtime {

// This processor and its caches.
const plan::Machine& host_machine();

// What the processor calls itself.
std::string processor_name();

// What plans are made for now: the host, or a test's override, capped by the max_isa option.
plan::Machine current_machine();

}  // namespace shapejit::runtime
