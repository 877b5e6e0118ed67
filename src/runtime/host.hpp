#pragma once

#include <string>

#include "plan/core.hpp"

namespace shapejit::runtime {

// This processor, and the caches of the cores that the process may use.
const plan::Machine& host_machine();

// Such as "L1 32 KB, L2 512 KB, L3 32768 KB (assumed)".
std::string describe_host_caches();

// How many processors the process's control groups let it keep busy. INT_MAX if they set no limit.
int host_cpu_quota();

// What the processor calls itself.
std::string processor_name();

// What plans are made for now: the host, or a test's override, capped by the max_isa option.
plan::Machine current_machine();

}  // namespace shapejit::runtime
