#pragma once

#include "calls/draft.hpp"

namespace shapejit::test {

// Writes the inputs and steps of one kind of call, of random dtypes and sizes, with the reference's values.
using Family = void (*)(Draft& draft);

Case random_call(Random& random, Family family);

// A call of any family, of operators from the operator table, or of a family and then such operators. In the
// last two cases it is open. Some of its inputs may be packed.
Case random_call(Random& random);

}  // namespace shapejit::test
