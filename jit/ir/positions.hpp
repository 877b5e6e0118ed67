#pragma once

#include <shapejit/dtype.hpp>

#include <bit>
#include <cstdint>

// Positions are an imagined array of i32 or i64 in which each element holds its own index, negative ones
// included. Loops walk it as they do any operand, and a load works the value out from the address.
namespace shapejit::ir {

// The address of element 0. No memory can be there, so a mistaken access faults.
inline constexpr std::int64_t kPositionsOrigin = std::int64_t{1} << 62U;

inline void* positions_origin() { return std::bit_cast<void*>(kPositionsOrigin); }

inline std::int64_t position_at(DType dtype, const void* address) {
  return (std::bit_cast<std::int64_t>(address) - kPositionsOrigin) / size_of(dtype);
}

}  // namespace shapejit::ir
