#pragma once

#include <cstdint>

#include "calls/draft.hpp"

namespace shapejit::test {

struct MatmulSizes {
  std::int64_t batch, m, n, k;
};

// Each regime of sizes has strategies of its own.
MatmulSizes tiny_sizes(Random& random);
MatmulSizes small_sizes(Random& random);
MatmulSizes skinny_sizes(Random& random);
MatmulSizes blocked_sizes(Random& random);  // several blocks each way under tiny caches
MatmulSizes sizes_of_any_regime(Random& random);
MatmulSizes sizes_with_a_zero(Random& random);

// One operator of the matmul family, half of the time with a random epilogue.
// An operator without one of the sizes leaves it out; matmul spreads the batch over several dimensions.
Case random_matmul(Random& random, DType dtype, MatmulSizes sizes);
void write_matmul(Draft& draft);

}  // namespace shapejit::test
