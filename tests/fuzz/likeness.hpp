#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/trial.hpp"
#include "x86/target.hpp"

namespace shapejit::fuzz {

// The inputs of a function with sums are whole numbers up to this.
inline constexpr int kLargestSummedInput = 3;

// How near a result must come to the interpreter's. Sums run in any order and estimates are the processor's
// own, and the operators after either can make any difference out of its last bit.
enum class Likeness : std::uint8_t { kExact, kClose, kUnknown };

struct Likenesses {
  Likenesses(const Trial& trial, x86::Target target);

  std::vector<Likeness> of_results;
  bool has_sums = false;
};

}  // namespace shapejit::fuzz
