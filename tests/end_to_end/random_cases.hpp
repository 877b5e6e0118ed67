#pragma once

#include <cstdint>

#include "end_to_end/case.hpp"
#include "end_to_end/random.hpp"

namespace shapejit::test {

Case::Id add_random_input(Random& random, Case& c, const Array& array);
void add_random_output(Random& random, Case& c, Case::Id term, DType dtype);

// A function of a few operators over inputs of one dtype that broadcast to `shape`, in random layouts. It may
// have literals, run-time scalars, casts and several outputs, some of them in place.
Case random_elementwise(Random& random, DType dtype, const Shape& shape);

struct MatmulSizes {
  std::int64_t batch, m, n, k;
};

// One operator of the matmul family in random layouts, half of the time with a random epilogue.
// An operator without one of the sizes leaves it out; matmul spreads the batch over several dimensions.
Case random_matmul(Random& random, DType dtype, MatmulSizes sizes);

}  // namespace shapejit::test
