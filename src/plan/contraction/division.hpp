#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>

#include "plan/contraction/blocks.hpp"

namespace shapejit::plan {

// How some number of threads share a product. It changes no sum's order.
//
// The result is cut into parts of equal work. Where those would pack the same piece of a factor over and
// over, the threads first pack it together, into memory that they share. If that cannot hold all passes, the
// work goes in rounds, each with a few passes of every chunk.
class ProductDivision {
 public:
  // Of a round. Each starts when the one before it is done.
  enum Phase : std::uint8_t { kPack, kMultiply, kJoin, kPhases };

  // A part of one matrix of the result, for one chunk of the sum.
  struct Block {
    std::int64_t item = 0;
    std::int64_t chunk = 0;
    Range rows;
    Range columns;
  };

  // What one kernel packs for all threads: the block's rows of A or its columns of B.
  struct Patch {
    int factor;
    Block block;
    std::int64_t pass;
    Range k;  // within the pass
  };

  // A place in the order of the blocks: by chunk, item, band of rows, strip of columns, and row.
  struct Place {
    std::int64_t band = 0;  // numbered on from one matrix into the next
    std::int64_t column = 0;
    std::int64_t row = 0;  // within the band

    std::strong_ordering operator<=>(const Place&) const = default;
  };

  struct Route {
    Place next;
    Place end;
  };

  // The blocks must outlive it.
  ProductDivision(const ProductBlocks& blocks, int threads);

  std::int64_t rounds() const { return kernels::divide_up(blocks_.chunk_passes, round_passes_); }
  Range passes(std::int64_t chunk, std::int64_t round) const;
  std::array<std::int64_t, kPhases> units(std::int64_t round) const;

  // Each of these takes the first work off some units of its phase. It gives nothing once they are used up.
  std::optional<Patch> take_patch(Range& units, std::int64_t round) const;
  std::optional<Block> take_block(Route& route) const;
  std::optional<Block> take_join(Range& units) const;
  Route route_of(Range units) const { return {start_of(units.first), start_of(units.end())}; }

  // What lies in the shared memory, and at which byte.
  bool shares(int factor) const { return shares_[factor]; }
  bool shares_carry() const { return blocks_.chunks > 1 || rounds() > 1; }
  std::int64_t shared_bytes() const { return copy_start(Gemm::kB) + copy_bytes(Gemm::kB); }
  std::int64_t copy_offset(int factor, const Block& block, std::int64_t pass) const;
  std::int64_t carry_row_offset(const Block& block) const;

 private:
  struct Cut {
    std::int64_t strip_columns = 0;  // if set, parts end at any row of such a strip; otherwise at any panel
    std::array<bool, 2> shares{};
    double cost = 0;      // of a thread's part, in multiply-adds for each term
    double end_cost = 0;  // that one more part would add
  };

  Cut cut_between_panels(int threads) const;
  Cut cut_between_rows(int threads, bool shares_a, bool shares_b) const;
  double cost_of(int factor, bool is_shared, double elements, double distinct_elements) const;
  double cost_of_sharing(double area) const;
  std::int64_t passes_that_fit(int factor) const;

  Place start_of(std::int64_t part) const;
  Range rows_of_band(std::int64_t band) const;
  Place past_strip(Place place, std::int64_t columns) const;

  std::int64_t matrices() const { return blocks_.chunks * blocks_.items; }
  std::int64_t pass_bytes(int factor) const;
  std::int64_t copy_bytes(int factor) const;
  std::int64_t copy_start(int factor) const;
  std::int64_t patch_width(int factor) const;
  std::int64_t patch_length() const;
  std::int64_t patch_units(int factor) const;

  const ProductBlocks& blocks_;
  std::int64_t m_ = blocks_.extents[kernels::kM];
  std::int64_t n_ = blocks_.extents[kernels::kN];
  std::int64_t bands_ = kernels::divide_up(m_, blocks_.block_rows);  // in a matrix
  double width_ = 0;              // N, with the idle lanes of its last vector
  double last_chunk_weight_ = 1;  // beside the others'
  double area_ = 0;               // of all results, so weighed
  std::int64_t parts_ = 1;
  std::int64_t strip_columns_ = 0;
  std::array<bool, 2> shares_{};
  std::int64_t round_passes_ = blocks_.chunk_passes;
  std::int64_t join_rows_ = 1;
};

}  // namespace shapejit::plan
