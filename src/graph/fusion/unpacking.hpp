#pragma once

#include <vector>

#include "graph/schedule.hpp"

namespace shapejit::graph {

// A packed input: some matrices of K by N, each padded to `rows` by `columns`.
struct Panels : PackedInput {
  const ops::Layout& layout;
  bool sums_last = formats::sums_last(layout.strides);
  Dims matrices_shape = format.shape_of_matrices(layout.shape, sums_last);
  std::int64_t k = matrices_shape.end()[-2];
  std::int64_t n = matrices_shape.back();
  Dims padded = format.padded_shape(layout.shape, sums_last);
  std::int64_t rows = padded.end()[-2];
  std::int64_t columns = padded.back();
  std::int64_t matrices = ops::element_count(padded) / (rows * columns);
};

// Writes all their values to the buffer `copy`.
Stage unpack_whole(const Panels& panels, int copy, ir::Features features);

// In place of a stage that only gathers whole columns of them, as an embedding does: stages that unpack just
// those. Empty for any other stage.
std::vector<Stage> unpack_gathered(const Panels& panels, const Stage& gather, ir::Features features);

}  // namespace shapejit::graph
