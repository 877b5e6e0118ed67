#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/stage.hpp"

// What follows for memory from the reads and writes of stages, whatever their bodies.
namespace shapejit::plan {

// What it would do to a schedule if an output shared memory with an input.
enum class Hazard : std::uint8_t {
  kNone,           // the input is last read before the output is first written
  kUnlessInPlace,  // each element is read just before it is replaced, if the two have one address
  kAlways,
};

// That of each input with the first output, then with the next.
std::vector<Hazard> find_hazards(const graph::Schedule& schedule, std::size_t inputs, std::size_t outputs);

// Where a schedule's temporaries lie in one piece of scratch. Two share bytes if no stage runs while both
// hold something that is still needed.
struct TemporaryPlaces {
  std::vector<std::size_t> offsets;  // multiples of a cache line
  std::size_t bytes = 0;
};

// The call has `operands` inputs and outputs. The temporaries' sizes must not overflow in their sum.
TemporaryPlaces place_temporaries(const graph::Schedule& schedule, std::size_t operands);

}  // namespace shapejit::plan
