#pragma once

#include "calls/draft.hpp"

namespace shapejit::test {

// Mixes views, joins, reductions, products and pointwise operators, and so takes several stages.
// Integers keep every value exact.
void write_graph(Draft& draft);
// The same with one long dimension, along which stages can run block by block.
void write_long_graph(Draft& draft);
// One of their steps. The kept tensors all have the dtype of `x`, and new inputs have such values.
Case::Id add_graph_step(Draft& draft, Case::Id x, Values values);

}  // namespace shapejit::test
