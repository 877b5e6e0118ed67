#pragma once

#include <cstddef>

#include "runtime/plan.hpp"

namespace shapejit::runtime {

// Plan::run on arrays[0][i], arrays[1][i] and so on, for each i below `count`.
// Entries that share an output address run in order on one thread, so no sum depends on the thread count.
void run_batch(const Plan& plan, void* const* const* arrays, std::size_t count);

}  // namespace shapejit::runtime
