#pragma once

#include <cstdint>

#include "calls/draft.hpp"

namespace shapejit::test {

// The most elements in any value of an open case, which keeps the interpreter to milliseconds.
inline constexpr std::int64_t kMostOpenElements = 20'000;

// It takes extents whose product overflows.
bool is_small(const Shape& shape);

// Adds a few open steps, whose operators come from the operator table and their arguments from its schemas.
// The draft may be empty. One with a large value stays as it is.
void add_table_steps(Draft& draft);

}  // namespace shapejit::test
