#pragma once

#include <cstdint>
#include <memory>

#include "runtime/plan.hpp"

namespace shapejit::runtime {

// The table that all threads share. It holds plans, and through them routines and definitions, up to the
// cache_mb option. Dropping a plan only drops a reference: whoever is running it has another.

enum class Need : std::uint8_t {
  kAny,  // a general plan will do, while the function's shapes keep changing
  kExact,
};

// The cached plan, or a new one.
std::shared_ptr<const Plan> find_plan(Signature signature, Need need);

// Evicts plans if the budget has been lowered.
void enforce_cache_budget();

void clear_plans();

}  // namespace shapejit::runtime
