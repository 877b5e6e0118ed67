#pragma once

#include <cstdint>

#include "end_to_end/case.hpp"
#include "end_to_end/random.hpp"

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

Array with_matrices_transposed(const Array& array);

// softmax(scores, -1) @ values, where a row of nothing but -inf gives `of_masked_row`.
Array softmax_product(const Array& scores, const Array& values, Real of_masked_row);

}  // namespace shapejit::test
