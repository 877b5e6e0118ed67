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
  kUnlessInPlace,  // each element is read just before it is replaced, if the two have their anchors at one
                   // address
  kAlways,
};

struct Hazards {
  std::vector<Hazard> kinds;          // of each input with the first output, then with the next
  std::vector<std::int64_t> anchors;  // of each operand, in bytes from its first element
};

Hazards find_hazards(const graph::Schedule& schedule, std::size_t inputs, std::size_t outputs);

// Where a schedule's temporaries lie in one piece of scratch. Two share bytes if no stage runs while both
// hold something that is still needed.
struct TemporaryPlaces {
  std::vector<std::size_t> offsets;  // multiples of a cache line
  std::size_t bytes = 0;
  std::size_t local_bytes = 0;  // the locals of a BlockRun lie in another piece, which each thread has
  std::size_t first_buffer = 0;

  std::size_t offset_of(int buffer) const { return offsets[buffer - first_buffer]; }
};

// The call has `operands` inputs and outputs. The temporaries' sizes must not overflow in their sum.
TemporaryPlaces place_temporaries(const graph::Schedule& schedule, std::size_t operands);

// A buffer as the stages of a BlockRun see it. Their loops name windows in place of buffers.
struct Window {
  int buffer = 0;
  std::int64_t step_bytes = 0;  // from block to block

  static Window of(const graph::Access& access) {
    return {access.buffer, access.block_step * size_of(access.dtype)};
  }
  bool operator==(const Window&) const = default;
};

std::vector<Window> windows_of(const graph::Schedule& schedule, const graph::BlockRun& run);

}  // namespace shapejit::plan
