#pragma once

#include <cstdint>

#include "ir/builder.hpp"

namespace shapejit::ir {

inline constexpr std::uint64_t kUnlikely = 1;  // as the immediate of a kSelect

// A select whose mask is seldom set. A kernel may skip computing `careful` while no lane of the mask is set.
inline Value select_unlikely(Value mask, Value careful, Value usual) {
  return mask.builder().append(
      {Op::kSelect, usual.type(), {mask.id(), careful.id(), usual.id(), kNoValue}, kUnlikely});
}

constexpr bool is_unlikely(const Instruction& instruction) {
  return instruction.op == Op::kSelect && instruction.immediate == kUnlikely;
}

}  // namespace shapejit::ir
