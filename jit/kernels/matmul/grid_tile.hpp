#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/matmul/matmul.hpp"
#include "kernels/nest.hpp"
#include "kernels/patch.hpp"
#include "x86/folds.hpp"
#include "x86/memory.hpp"

namespace shapejit::kernels {

// The arithmetic of one Tile::Kind::kGrid. It lists the terms of one step, over all the unrolled taps, leaves
// out those that are padding, and orders the rest so that each loaded vector is used up soon.
class GridTile {
 public:
  // An index along kBatch, kM and kN.
  using Origin = std::array<std::int64_t, 3>;

  // `factors` are the nest's indices of A and B. The tile starts at `origin` in the kernel's loops.
  GridTile(const Matmul& kernel, x86::Vectors vectors, Nest& nest, std::array<int, 2> factors,
           const Block& block, const Origin& origin);

  // One for each accumulator: by item, then by row, then by column.
  const std::vector<Patch>& patches() const { return patches_; }
  std::span<const x86::Vec> accumulators() const { return accumulators_; }

  // Adds an index of the innermost summed dimension that is a loop, counted from where the pointers stand.
  void add_step(int index);
  std::vector<x86::Vec> results();

 private:
  using Lanes = std::uint32_t;  // a bit for each
  using Taps = std::array<std::int64_t, Tile::kMostTapDims>;

  // One vector of a factor.
  struct Load {
    int factor;
    int patch;  // the first that needs it
    Size offset;
    Lanes lanes;
  };

  struct Term {
    int accumulator;
    Lanes lanes;
    std::array<int, 2> loads;
    std::array<std::int64_t, Tile::kMostTapDims + 2> rank;  // its place in the order
  };

  void list_terms();
  Lanes lanes_inside(const Patch& patch, const Taps& taps) const;
  std::int64_t position_of(const Patch& patch, const Taps& taps, int tap) const;
  PointStrides strides_of(int factor) const;
  bool is_partial(int patch, Lanes lanes) const;

  x86::Vec load(x86::Loader& loader, const Load& wanted, int index);
  x86::Vec load_partly(x86::Loader& loader, int factor, x86::Offsets offsets, Lanes lanes);
  void add(const Term& term, x86::Vec a, x86::Vec b);
  std::uint32_t words_of(Lanes lanes) const;
  x86::Vec negated(x86::Vec x) const;

  const Matmul& kernel_;
  const Tile& tile_ = kernel_.tile;
  x86::Vectors vectors_;
  x86::Listing& code_ = vectors_.code;
  Nest& nest_;
  std::array<int, 2> factors_;
  Origin origin_;
  ir::Type type_ = kernel_.sum_type();
  // Only a minimum passes NaN on, so a maximum of floats is that of their negatives.
  bool negates_ = kernel_.fold == ir::Op::kMax && ir::is_float(type_);
  x86::Fold fold_;
  std::vector<Patch> patches_;
  std::vector<x86::Vec> accumulators_;
  std::vector<Load> loads_;
  std::vector<Term> terms_;
};

}  // namespace shapejit::kernels
