#pragma once

#include "plan/launch.hpp"

namespace shapejit::plan {

// Adds the kernels that copy factors into scratch, converted and in the order that the tiles read them.
class Packer {
 public:
  // A copy holds up to the tiling's block of K. With `whole_items`, that of B holds all of N and of any
  // further sums, for a strip of the batch. All arguments must outlive it.
  Packer(const Gemm& gemm, const Tiling& tiling, const x86::Target& target, bool whole_items,
         LaunchBuilder& builder);

  // How the tiles see the copies. B is in panels of a tile's width.
  const Strided& packed_a() const { return packed_a_; }
  const Strided& packed_b() const { return packed_b_; }

  // Each gives the numbers of its kernels, which copy `length` of K.
  Range pack_a(Amount length);
  Range pack_panels(Amount length);
  Range pack_edge(Amount length);

 private:
  struct Copy;

  Copy copy_of_b(Amount length, const Size& panels, const Size& columns);
  Range add_copies(const Copy& copy);
  void add_copy(const Copy& copy, int values, std::int64_t first_block, Amount blocks);

  const Gemm& gemm_;
  const Tiling& tiling_;
  const x86::Target& target_;
  bool whole_items_;
  LaunchBuilder& builder_;
  Strided packed_a_;
  Strided packed_b_;
};

}  // namespace shapejit::plan
