#pragma once

#include "kernels/matmul/results.hpp"
#include "kernels/matmul/tile_context.hpp"

namespace shapejit::kernels {

// The arithmetic of Tile::Kind::kDot.
class DotTiles {
 public:
  explicit DotTiles(const TileContext& context) : context_(context) {}

  TileResults sum(int rows, int columns);

 private:
  x86::Vec load_along_k(int index, const Size& offset, int count);

  const TileContext& context_;
  const Matmul& kernel_ = context_.kernel;
  const Tile& tile_ = kernel_.tile;
  x86::Listing& code_ = context_.vectors.code;
  Accumulators& sums_ = context_.accumulators;
};

}  // namespace shapejit::kernels
