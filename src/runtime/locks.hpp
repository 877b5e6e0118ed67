#pragma once

#include <array>
#include <cstddef>
#include <mutex>

namespace shapejit::runtime {

// Every lock in the library, in the order in which they may nest. A fork takes them all, so that the child
// never inherits one that is held by a thread it does not have.
struct Locks {
  static constexpr std::size_t kCompileStripes = 16;  // how many kernels can compile at once

  std::mutex tbb;
  std::mutex call_tables;
  std::array<std::mutex, kCompileStripes> compile;
  std::mutex plans;
  std::mutex weak_tables;
  std::mutex code;
  std::mutex options;
  std::mutex counters;
  std::mutex trace;
};

Locks& locks();

}  // namespace shapejit::runtime
