#pragma once

#include <algorithm>
#include <cstdint>

#include "ir/program.hpp"

namespace shapejit::graph {

// Rough times for one core, in nanoseconds. They decide where stages end and how they run, which alters no
// bit.
struct Costs {
  // Starting a stage, and a share of compiling it.
  static constexpr double kStage = 100;
  // A byte.
  static constexpr double kFromL2 = 1.0 / 60;
  static constexpr double kFromL3 = 1.0 / 25;
  static constexpr double kFromMemory = 1.0 / 10;

  int vector_bytes = 32;
  std::int64_t l2_bytes = 1 << 20;
  std::int64_t l3_bytes = 32 << 20;

  // Instructions are counted once for each element, as instructions_in() does. Five start in a nanosecond.
  double to_compute(double instructions) const { return instructions / (1.25 * vector_bytes); }

  // To read or write a byte, while so many are in use. About half of a cache can be counted on.
  double per_byte(double bytes_in_use) const {
    const auto misses = [&](std::int64_t capacity) {
      return std::max(0.0, 1 - static_cast<double>(capacity) / 2 / (bytes_in_use + 1));
    };
    return kFromL2 + misses(l2_bytes) * (kFromL3 - kFromL2) + misses(l3_bytes) * (kFromMemory - kFromL3);
  }
};

// The work for one element, in simple instructions on 32 bits. Loads and stores are not among them.
double instructions_in(const ir::Program& program);

}  // namespace shapejit::graph
