#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/stage.hpp"

namespace shapejit::runtime {

// Where a schedule's temporaries lie in one piece of scratch. Two share bytes if no stage runs while both
// hold something that is still needed.
struct TemporaryPlaces {
  std::vector<std::size_t> offsets;  // multiples of a cache line
  std::size_t bytes = 0;
};

// The call has `operands` inputs and outputs. The temporaries' sizes must not overflow in their sum.
TemporaryPlaces place_temporaries(const graph::Schedule& schedule, std::size_t operands);

}  // namespace shapejit::runtime
