#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/matmul/matmul.hpp"
#include "kernels/nest.hpp"

namespace shapejit::kernels {

// Spreads a matmul's lookaheads evenly over the passes of each tile's loop over K.
class Prefetcher {
 public:
  Prefetcher(x86::Listing& code, Nest& nest, std::span<const Lookahead> lookaheads);

  void start_item();
  // At each step of the outer of the loops over rows and columns.
  void start_along(int dim);
  // Unless `is_exact`, the tile may take any other number of passes.
  void start_tile(std::int64_t passes, bool is_exact);
  // The prefetches of one step of a pass.
  void emit_share(int step, int steps);
  void end_pass();
  void end_tile();

 private:
  // A pass takes a piece of each of the tile's rows or, where they are many and short, a few whole rows.
  struct Stream {
    const Lookahead* lookahead;
    int start;
    x86::Gpr cursor;
    std::int64_t pass_rows = 0;
    std::int64_t pass_bytes = 0;
    Size pass_advance;
    x86::Gpr tile_start;  // if the passes are not known
  };

  x86::Listing& code_;
  Nest& nest_;
  std::vector<Stream> streams_;
  std::int64_t passes_ = 0;
};

}  // namespace shapejit::kernels
