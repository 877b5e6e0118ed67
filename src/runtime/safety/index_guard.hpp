#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graph/stage.hpp"
#include "plan/core.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

class Plan;

// The greatest of some indices, and then the least, as i64.
using Extremes = std::array<std::int64_t, 2>;

// Throws IndexError unless both are in range.
void check_extremes(const graph::IndexCheck& check, const Extremes& extremes);

// Refuses the indices among a call's inputs that are out of range. Threads may share it.
class IndexGuard {
 public:
  IndexGuard() = default;
  IndexGuard(std::span<const graph::IndexCheck> checks, const plan::Machine& machine);

  bool empty() const { return inputs_.empty(); }
  // `data` holds the address of each input. Throws IndexError.
  void check(void* const* data, const Workspace& workspace) const;
  // What that takes from the workspace, to use up to so many threads.
  std::size_t workspace_bytes(int threads) const;

 private:
  struct Checked {
    graph::IndexCheck check;
    std::shared_ptr<const Plan> find_extremes;
  };

  std::vector<Checked> inputs_;
};

}  // namespace shapejit::runtime
