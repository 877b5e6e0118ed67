#pragma once

#include <string>

#include "harness/arena.hpp"
#include "harness/method.hpp"

// Each library has a program of its own, which defines these two functions. main.cpp is the rest of it.
namespace shapejit::bench {

/// The library's version, and whatever else tells which of its code runs.
std::string describe_library();

/// Every sensible way to do `job` with the library: none if it cannot.
Methods prepare(const Job& job, Arena& arena);

}  // namespace shapejit::bench
