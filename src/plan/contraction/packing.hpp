#pragma once

#include <array>

#include "plan/launch.hpp"

namespace shapejit::plan {

// Adds the kernels that copy factors into scratch, computed or converted, and in the order that the tiles
// read them.
class Packer {
 public:
  // A copy holds up to the tiling's block of K. With `whole_items`, that of B holds all of N and of any
  // further sums, for a strip of the batch. All arguments must outlive it.
  Packer(const Gemm& gemm, const Tiling& tiling, const x86::Target& target, bool whole_items,
         LaunchBuilder& builder);

  // How the tiles see the copies. B is in panels of a tile's width.
  const Strided& packed_a() const { return packed_a_; }
  const Strided& packed_b() const { return packed_b_; }

  // With `whole_items`: adds the kernels that copy B.
  void pack_items();
  // Without: adds those for the factors that the tiling packs. They take their steps of K as a count.
  std::array<ProductBlocks::Packing, 2> pack_blocks();

 private:
  struct Copy;

  // Each gives the numbers of its kernels.
  Range pack_a();
  Range pack_panels();
  Range pack_edge();
  Copy copy_of_b(const Size& panels, const Size& columns);
  Range add_copies(const Copy& copy);
  ir::Program program_for(int factor, int values, bool moves_blocks) const;
  void add_copy(const Copy& copy, int values, std::int64_t first_block, const Size& blocks);

  const Gemm& gemm_;
  const Tiling& tiling_;
  const x86::Target& target_;
  bool whole_items_;
  LaunchBuilder& builder_;
  Strided packed_a_;
  Strided packed_b_;
};

}  // namespace shapejit::plan
