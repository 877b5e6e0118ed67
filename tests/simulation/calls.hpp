#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plan/launch.hpp"

namespace shapejit::test {

// A call with dense inputs, as in "f32[2,3]", and the launches that it is planned into.
struct PlannedCall {
  std::string function;
  std::vector<std::string> inputs;
  std::vector<plan::Launch> launches;

  std::string spelling() const;
};

std::vector<std::string_view> kinds_of_call();

// Random calls of one kind, which take from 1 ms to 1 s on one thread by their plans' estimates. A longer
// list starts with the shorter one.
std::vector<PlannedCall> random_planned_calls(std::string_view kind, int count, std::uint64_t seed,
                                              const plan::Machine& machine);

}  // namespace shapejit::test
