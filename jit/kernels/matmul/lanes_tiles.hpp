#pragma once

#include <functional>
#include <vector>

#include "kernels/matmul/results.hpp"
#include "kernels/matmul/tile_context.hpp"

namespace shapejit::kernels {

// The arithmetic of Tile::Kind::kLanes.
class LanesTiles {
 public:
  explicit LanesTiles(const TileContext& context) : context_(context) {}

  // A factor that the whole batch shares is permuted once, and waits in registers or on the stack.
  void hold_shared_factor();
  // Hands on the results of so many matrices, a few vectors at a time.
  void sum(int items, const std::function<void(const TileResults&)>& finish);

 private:
  int known_extent(MatmulDim dim) const { return static_cast<int>(kernel_.extent(dim).constant()); }
  std::vector<Patch> patches_of(int items) const;
  x86::Vec gather_factor(int index, int items, const Patch& patch, int k);

  const TileContext& context_;
  const Matmul& kernel_ = context_.kernel;
  const Tile& tile_ = kernel_.tile;
  x86::Listing& code_ = context_.vectors.code;
  Accumulators& sums_ = context_.accumulators;
  int held_factor_ = -1;
  std::vector<x86::Vec> held_;  // its vector for each step and patch of a whole tile
};

}  // namespace shapejit::kernels
