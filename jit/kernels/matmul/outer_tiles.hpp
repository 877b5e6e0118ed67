#pragma once

#include <cstddef>

#include "kernels/matmul/results.hpp"
#include "kernels/matmul/tail.hpp"
#include "kernels/matmul/tile_context.hpp"

namespace shapejit::kernels {

// The arithmetic of Tile::Kind::kOuter, where B is not quantized.
class OuterTiles {
 public:
  explicit OuterTiles(const TileContext& context) : context_(context) {}

  RowSums sum(int rows, int columns);

 private:
  void load_b(int first_k, int length, int group, int column, int count, x86::Vec* rows,
              std::ptrdiff_t stride);
  void load_tail_of_b(int first_k, int length, int group, const Tail& tail, x86::Vec* rows,
                      std::ptrdiff_t stride);

  const TileContext& context_;
  const Matmul& kernel_ = context_.kernel;
  const Tile& tile_ = kernel_.tile;
  x86::Listing& code_ = context_.vectors.code;
  Accumulators& sums_ = context_.accumulators;
  x86::Loader half_loader_{{code_, tile_.lanes / 2, context_.vectors.wide}};
};

}  // namespace shapejit::kernels
