#pragma once

#include <cstdint>

#include "graph/stage.hpp"
#include "plan/loops.hpp"

namespace shapejit::plan {

// A stage with attention, as a batch of heads. In each, many queries meet the same keys and values.
struct Heads {
  // A query and a key are summed over the depth; a value and a result have columns.
  enum Dim : std::uint8_t { kQueries, kKeys, kDepth, kColumns, kDims };

  Loops loops;       // over the dimensions above, and then over the heads
  int epilogue = 0;  // the first operand that is not the attention's own
  int output = 0;

  std::int64_t extent(Dim dim) const { return loops.extents[dim]; }
  std::int64_t count() const { return loops.points(kDims, loops.rank()); }
  // From one head's part of an operand to the next part that differs, in bytes.
  std::int64_t stride_between(int operand) const;
};

// Query heads that share their keys and values become one head wherever the strides allow.
Heads find_heads(const graph::Stage& stage, Loops loops);

}  // namespace shapejit::plan
