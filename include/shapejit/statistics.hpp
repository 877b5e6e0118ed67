#pragma once

#include <shapejit/export.h>

#include <array>
#include <cstdint>

namespace shapejit {

/// Totals over all threads since the process began.
struct Statistics {
  std::int64_t cache_hits = 0;           ///< calls and specializations that found their plan
  std::int64_t cache_misses = 0;         ///< plans made; a new plan may well reuse code
  std::int64_t compilations = 0;         ///< kernels generated as machine code
  std::int64_t interpreted = 0;          ///< kernels left to the interpreter instead
  std::int64_t compile_nanoseconds = 0;  ///< spent on planning and generating
  std::int64_t evictions = 0;            ///< plans dropped to stay within the budget
  std::int64_t cache_bytes = 0;          ///< what the cache holds now
  std::int64_t parallel_jobs = 0;        ///< loops shared between threads
  std::int64_t overlap_copies = 0;       ///< inputs copied because an output overlapped them
  std::array<std::int64_t, 15> reserved{};
};

SHAPEJIT_API Statistics statistics();

}  // namespace shapejit
