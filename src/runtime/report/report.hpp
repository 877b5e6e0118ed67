#pragma once

#include <cstdint>
#include <span>

#include "runtime/plan.hpp"

namespace shapejit::runtime {

// What the verbose, dump and profile options ask for.

struct Compilation {
  const Routine* routine;
  std::int64_t nanoseconds;
  const graph::Stage* stage;
};

bool reports_compilations();

// A file that cannot be written gets one warning, and is no error.
void report_compilations(const Plan& plan, std::span<const Compilation> compilations);

// Plan::call, with a line that gives its time.
void call_and_report(const Plan& plan, void* const* data);

}  // namespace shapejit::runtime
