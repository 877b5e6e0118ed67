#pragma once

#include <cstdint>

#include "calls/draft.hpp"

namespace shapejit::test {

struct AttentionSizes {
  std::int64_t queries, keys, depth, columns;
};

// Around the edges of vectors, panels and blocks.
AttentionSizes random_attention_sizes(Random& random);

// scaled_dot_product_attention, with random options, batches, layouts and work after it.
Case random_attention(Random& random, DType dtype, const AttentionSizes& sizes);
// The same as softmax(f(q @ k), -1) @ v.
Case random_written_out_attention(Random& random, DType dtype, const AttentionSizes& sizes);
void write_attention(Draft& draft);

}  // namespace shapejit::test
