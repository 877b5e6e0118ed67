#pragma once

#include <bit>
#include <cstdint>

#include "kernels/operand.hpp"

// What the cost models have in common.
namespace shapejit::plan {

inline constexpr double kCyclesPerNanosecond = 3;
inline constexpr double kFmaLatency = 4;  // cycles

// Estimates are in doubles, which no product of extents overflows.
constexpr double real(std::int64_t value) { return static_cast<double>(value); }

// Lines that lie a multiple of a power of two apart share sets, so each takes that much of the first cache.
constexpr std::int64_t cache_span_of(std::int64_t stride) {
  return std::int64_t{1} << std::countr_zero(static_cast<std::uint64_t>(stride | kernels::kPageBytes));
}

}  // namespace shapejit::plan
