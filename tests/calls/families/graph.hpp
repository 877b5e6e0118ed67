#pragma once

#include "calls/draft.hpp"

namespace shapejit::test {

// Mixes views, joins, reductions, products and pointwise operators, and so takes several stages.
// Integers keep every value exact.
void write_graph(Draft& draft);
// The same with one long dimension, along which stages can run block by block.
void write_long_graph(Draft& draft);

}  // namespace shapejit::test
