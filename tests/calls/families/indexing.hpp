#pragma once

#include "calls/draft.hpp"

namespace shapejit::test {

// A new input whose values are from `lowest` up to `end`, as far as its random dtype reaches.
Case::Id add_random_indices(Random& random, Case& c, const Shape& shape, std::int64_t lowest,
                            std::int64_t end);

// One operator that reads or writes at indices, on any values of any dtype. A few calls have a bad index.
void write_indexing(Draft& draft);
// Several of them, among the steps of write_graph, and perhaps before a scan, attention or a convolution. The
// first input is what the first step takes.
void write_indexed_graph(Draft& draft);
// The same with one long dimension, along which stages can run block by block.
void write_long_indexed_graph(Draft& draft);

}  // namespace shapejit::test
