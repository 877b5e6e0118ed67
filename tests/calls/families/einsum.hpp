#pragma once

#include "calls/draft.hpp"

namespace shapejit::test {

// An einsum of one or more operands, with diagonals, broadcasting and at times a pointwise epilogue.
void write_einsum(Draft& draft);

}  // namespace shapejit::test
