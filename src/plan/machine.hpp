#pragma once

#include <cstdint>

#include "x86/target.hpp"

namespace shapejit::plan {

// All that a planner knows of the hardware. The thread count is absent: no plan's result may depend on it.
struct Machine {
  x86::Target target;
  std::int64_t l1_bytes = 32 << 10;  // of one core
  std::int64_t l2_bytes = 1 << 20;   // of one core
  std::int64_t l3_bytes = 32 << 20;  // of the cores that share it

  // 512-bit arithmetic lowers the clock, and with it the caches' bandwidth; streaming stores gain nothing.
  bool skylake_server = false;
  // Additions and shuffles run beside FMAs, and the processor follows plain streams best if left to itself.
  bool zen = false;
  // A 512-bit instruction takes the place of two of 256 bits.
  bool halves_wide_vectors = false;

  // Roughly, for one core, from whichever cache holds that much.
  double nanoseconds_to_move(double bytes) const {
    if (bytes <= static_cast<double>(l1_bytes)) return 0;
    return bytes / (bytes <= static_cast<double>(l2_bytes) ? 60 : 25);
  }

  bool operator==(const Machine&) const = default;
};

}  // namespace shapejit::plan
