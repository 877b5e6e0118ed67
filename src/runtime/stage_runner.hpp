#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "graph/stage.hpp"
#include "plan/fit.hpp"
#include "plan/growth.hpp"
#include "plan/machine.hpp"
#include "runtime/run/routine.hpp"

namespace shapejit::runtime {

// A whole stage as one serial call of generated code: entry(buffers, count, second_count).
struct DirectCall {
  kernels::Entry entry = nullptr;
  std::int64_t count = 0;
  std::int64_t second_count = 0;
};

// One planned stage with its routines. Immutable; it runs on many threads at once.
class StageRunner {
 public:
  virtual ~StageRunner() = default;

  // `buffers` holds the address of each buffer's first element, numbered as in graph::Access.
  virtual void run(void* const* buffers) const = 0;
  // Set when the stage is too small for threads and needs neither scratch nor a loop around its kernel.
  virtual std::optional<DirectCall> direct_call() const = 0;
  // About how long it takes on one thread.
  virtual double nanoseconds() const = 0;

  // An extent that its routines do not depend on, and that equals no other of the stage; or 0.
  virtual std::int64_t growing_extent() const { return 0; }
  // The stage after that extent has changed, with the same routines. Null if they would not do.
  virtual std::unique_ptr<StageRunner> grown(const plan::Growth& /*growth*/,
                                             const plan::Machine& /*machine*/) const {
    return nullptr;
  }
};

// A stage whose plan is made, and whose routines are not. Dumps explain the plan as its code is generated.
class PlannedStage {
 public:
  virtual ~PlannedStage() = default;

  // The loops after collapsing, the strategy, the blocking and the split between threads, for people.
  virtual std::string explain() const = 0;
  virtual std::unique_ptr<StageRunner> prepare(RoutineSource& routines) const = 0;
};

std::unique_ptr<PlannedStage> plan_stage(const graph::Stage& stage, const plan::Machine& machine,
                                         plan::Fit fit);

}  // namespace shapejit::runtime
