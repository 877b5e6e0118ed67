#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/stage.hpp"

namespace shapejit::runtime {

// What it would do to a schedule if an output shared memory with an input.
enum class Hazard : std::uint8_t {
  kNone,           // the input is last read before the output is first written
  kUnlessInPlace,  // each element is read just before it is replaced, if the two have one address
  kAlways,
};

class Hazards {
 public:
  Hazards() = default;
  Hazards(const graph::Schedule& schedule, std::size_t inputs, std::size_t outputs);

  // Outputs count from 0.
  Hazard between(std::size_t input, std::size_t output) const { return table_[(output * inputs_) + input]; }

 private:
  std::size_t inputs_ = 0;
  std::vector<Hazard> table_;
};

}  // namespace shapejit::runtime
