#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace shapejit::x86 {

// Position-independent code, to be placed at a multiple of 64 bytes.
struct MachineCode {
  std::vector<std::uint8_t> bytes;  // constants, then instructions
  std::size_t entry = 0;            // where the instructions start
  int stack_bytes = 0;
};

}  // namespace shapejit::x86
