#pragma once

#include <cstdint>

namespace shapejit::runtime {

// The memory of something that plans share. The cache counts it once, while any plan in it is a user.
struct SharedCost {
  std::int64_t bytes = 0;
  mutable std::int64_t users = 0;  // guarded by locks().plans
};

}  // namespace shapejit::runtime
