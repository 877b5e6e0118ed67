#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "kernels/matmul/grid_tile.hpp"
#include "kernels/matmul/matmul.hpp"
#include "kernels/matmul/prefetcher.hpp"
#include "kernels/matmul/sums.hpp"

namespace shapejit::kernels {

// The loops of a matmul kernel, from tile to tile and through each tile's sum, with their lookaheads.
class MatmulLoops {
 public:
  using TileBody = std::function<void(int rows, int columns)>;
  using GridBody = std::function<void(const Block&, const GridTile::Origin&)>;
  // Adds `length` of K, which starts `k` after where the pointers stand.
  using Step = std::function<void(int k, int length)>;

  // `moving_b` is the nest's operand for B. Its strides change while a loop is inside a panel.
  MatmulLoops(const Matmul& kernel, x86::Vectors vectors, Nest& nest, Operand& moving_b);

  void walk_items(const Nest::Body& body);
  // Through one item. Where N is outermost, `start_strip` comes before the first tile of some columns.
  void walk_tiles(const std::function<void()>& start_strip, const TileBody& body);
  void walk_grid(const GridBody& body);
  // Through all that a tile sums, in steps of up to `step_length`.
  void walk_sum(std::span<const x86::Vec> accumulators, int step_length, const Step& step);

 private:
  void walk_grid_from(std::size_t level, std::array<int, 3> sizes, GridTile::Origin origin,
                      const GridBody& body);
  std::vector<int> with_halves(int dim, std::vector<int> steps) const;
  void walk(int dim, int step, const Nest::Body& body);
  void walk_evenly(int dim, int most, int unit, const Nest::Body& body);
  void walk_rows(const Nest::Body& body);
  void walk_columns(const Nest::Body& body);
  void start_prefetching(int pass_length);
  void walk_sums_from(int dim, int pass_length, const Nest::Body& pass);
  void walk_in_blocks(int dim, int step, const Nest::Body& body);

  const Matmul& kernel_;
  const Tile& tile_ = kernel_.tile;
  int pass_dim_ = kK + tile_.tap_dims;  // the innermost summed dimension that is a loop
  Nest& nest_;
  Operand& moving_b_;
  Prefetcher prefetcher_;
  BlockedSum sum_;
};

}  // namespace shapejit::kernels
