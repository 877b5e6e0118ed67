#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "plan/elementwise/planner.hpp"
#include "plan/machine.hpp"
#include "plan/reduction/blocks.hpp"
#include "plan/stage_parts.hpp"

namespace shapejit::plan {

// A stage with reductions. Usually it is one kernel, whose rows threads divide. Rows that are too long for an
// accurate sum, or too few for threads, are cut into chunks that depend on the layout alone; then each step
// is a launch of its own over all the rows, and further launches fold the chunks' totals.
struct RowsPlan {
  // Bytes of the shared buffer, which say for each row whether it is in doubt.
  struct Doubts {
    std::int64_t offset = 0;
    std::int64_t rows = 0;
  };

  struct Launch {
    std::variant<RowsLaunch, ElementwisePlan> plan;
    kernels::When when = kernels::When::kAlways;
    Doubts doubts;  // that it writes
  };

  std::vector<Launch> launches;
  int shared_slot = 0;  // the buffer, past all that the stage names, through which launches hand on values
  std::int64_t shared_bytes = 0;
  std::vector<std::uint64_t> divisors;  // the contents of the buffer after that
  double nanoseconds = 0;
  std::string loops;  // for people

  // Null for rows that are cut. Even they may be one launch, a pointwise one, if no result needs a fold.
  const RowsLaunch* only_launch() const {
    return launches.size() == 1 ? std::get_if<RowsLaunch>(&launches.front().plan) : nullptr;
  }
  std::string explain() const;
};

RowsPlan plan_rows(const parts::Stage& stage, const Machine& machine, double direct_nanoseconds, Fit fit);

}  // namespace shapejit::plan
