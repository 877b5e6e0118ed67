#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/matmul/sum_blocks.hpp"
#include "kernels/nest.hpp"
#include "x86/folds.hpp"

namespace shapejit::kernels {

// Walks the dimensions that a tile's accumulators sum over, and leaves the whole sums in them.
class BlockedSum {
 public:
  // Adds `length` of the dimension to the accumulators, and leaves the pointers where it found them.
  using Chain = std::function<void(std::int64_t length)>;

  BlockedSum(Nest& nest, x86::Vectors vectors, ir::Type type)
      : nest_(nest), sum_{vectors, ir::Op::kAdd, type} {}

  void start_tile(std::span<const x86::Vec> accumulators) { accumulators_ = accumulators; }
  void walk(int dim, std::int64_t extent, int shortest_block, const Chain& chain);

  // The parts of a walk. Walks nest, and each keeps the totals of its finished blocks on the stack.
  void open_totals();
  void end_block();
  void close_totals();

 private:
  struct Totals {
    x86::Address first;
    int capacity = 0;  // in vectors
  };

  void add_totals();
  int vector_bytes() const { return sum_.vectors.bytes(sum_.type); }
  x86::Address total(std::int64_t index) const { return totals_[open_ - 1].first + index * vector_bytes(); }

  Nest& nest_;
  x86::Fold sum_;
  x86::Listing& code_ = sum_.vectors.code;
  std::span<const x86::Vec> accumulators_;
  std::vector<Totals> totals_;  // for each depth of walks; all tiles share them
  std::size_t open_ = 0;
};

}  // namespace shapejit::kernels
