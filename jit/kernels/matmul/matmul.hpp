#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/powers_of_two.hpp"
#include "ir/program.hpp"
#include "ir/unpacking.hpp"
#include "ir/window.hpp"
#include "kernels/matmul/sum_blocks.hpp"
#include "kernels/operand.hpp"
#include "x86/machine_code.hpp"
#include "x86/target.hpp"

namespace shapejit::kernels {

// The dimensions of a matmul kernel, which index its loops and its operands' strides. Products are summed
// over kK, and over any further dimensions, each of which is a loop around the one before it.
enum MatmulDim : std::uint8_t { kBatch, kM, kN, kK, kFurtherSums };

// The results whose sums stay in registers together, and how they are summed.
struct Tile {
  enum class Kind : std::uint8_t {
    kOuter,  // a broadcast element of A times a vector of B, for each row of the tile
    kDot,    // vectors of A and B along K, whose lanes are summed at the end
    kLanes,  // a vector holds several rows or matrices, and A and B are permuted to match; M, N and K are
             // known
    kGrid,   // vectors run along N, and each factor may move along any of the batch, M and N, all known
  };
  static constexpr int kMostTapDims = 3;

  Kind kind = Kind::kOuter;
  int items = 1;    // kLanes and kGrid: the matrices that are taken together
  int rows = 1;     // not for kLanes
  int columns = 1;  // for kLanes, the results in each vector
  int lanes = 4;
  int ways = 1;       // independent sums for each result, where a tile has too few to hide an FMA's latency
  int unroll = 1;     // steps of K in one pass of its loop; a multiple of `ways`
  int tail_rows = 1;  // kOuter: the most rows that share one vector for their last few columns
  int turns = 1;      // kDot: the columns are taken in so many parts, one after another, in unrolled code

  // Of kGrid.
  int lane_items = 1;       // that share a vector, where they have few columns
  int tap_dims = 0;         // the summed dimensions, from kK on, that one step takes whole
  int streamed_factor = 0;  // each of its vectors is used up at once, while the other's wait in registers
  bool slides = false;      // a vector of A serves all the taps that read it
  bool reloads_b = false;   // for each term, since the registers cannot hold it

  // So much of K adds once to each of a result's sums.
  int k_round() const { return ways * (kind == Kind::kDot ? lanes : 1); }
  // The vectors that a tile across lanes sums together. The other registers hold windows and permute indices.
  static std::size_t lane_sums_at_once(const x86::Target& target) {
    return target.vector_registers() * 3 / 8;
  }
  // The rows that share one vector for their last columns, in a tile with `count` columns. Without a whole
  // vector beside that one, each row's load would set the pace all the same.
  int rows_sharing_tail(int count) const {
    const int tail = count % lanes;
    if (count < lanes || tail == 0) return 1;
    return std::min(tail_rows, lanes / power_of_two_at_least(tail));
  }
  bool operator==(const Tile&) const = default;
};

// So many parts of a known extent, each of this size.
struct Parts {
  std::int64_t count;
  std::int64_t size;
};

// Cuts an extent into as few parts of up to `most` as there can be, in whole units and as evenly as can be:
// 13 rows as 5 + 4 + 4, not 6 + 6 + 1. The last kind of part has the unit that is not whole.
std::array<Parts, 3> even_parts(std::int64_t extent, int most, int unit = 1);

// Memory that a later tile, item or call will need, prefetched a little in each step of K.
// Each tile takes the next `rows` rows; each item of the batch starts again from its own address, and so does
// each step of the outer loop over M or N, where the address moves along that.
struct Lookahead {
  Operand start;
  std::int64_t rows = 1;
  Size row_stride;  // in bytes
  std::int64_t row_bytes = 0;
  bool to_l1 = false;
  bool keeps_rows = false;  // each tile takes the next bytes of the same rows instead

  Size tile_step() const { return keeps_rows ? row_bytes : rows * row_stride; }
  bool operator==(const Lookahead&) const = default;
};

// What a kernel fetches before it needs it. None of it changes a result.
struct Prefetches {
  Size b_ahead;  // bytes ahead of each load of B, or 0
  bool b_to_l1 = true;
  bool results = false;  // of each tile as it starts, and what its epilogue reads beside them
  std::vector<Lookahead> lookaheads;
  std::int64_t usual_k = 0;        // that lookaheads are spread over, where the innermost loop is a count
  std::int64_t usual_further = 1;  // the same for all the counts around that

  bool operator==(const Prefetches&) const = default;
};

// epilogue(sum of a * b + carry), in register tiles.
struct Matmul {
  struct Loop {
    Size extent = 1;
    // A count goes in whole tiles or passes, then in halves of them down to `grain`. What is left then is
    // either nothing or `remainder`.
    int grain = 1;
    int remainder = 0;
    SumBlocks blocks;  // of a summed dimension

    bool operator==(const Loop&) const = default;
  };

  x86::Target target;
  Tile tile;
  ir::SumStep step = ir::SumStep::kSingle;         // K counts these
  std::array<bool, 2> signed_bytes{};              // of A and of B, in kByteQuads
  std::vector<Loop> loops;                         // see MatmulDim
  std::array<MatmulDim, 3> order{kBatch, kM, kN};  // of the loops around a tile; only kGrid moves kBatch
  Operand a;
  Operand b;
  std::vector<ir::Window> windows;  // kGrid: those of A whose taps are unrolled
  std::optional<ir::Op> fold;       // kGrid: it takes the sum or the maximum of A, and B is not read
  // From one column of a tile to the next, in bytes. It differs from b's stride along kN when b is in panels.
  Size b_column_stride;
  // Of a quantized B. It says how B and any records move along kK, which must be known and the only summed
  // dimension. Tiles are outer products that start at panels, and N is outermost.
  std::optional<ir::Unpacking> unpacking;
  // Scratch in which the first tile of some columns leaves what it unpacks, for the rows below. With values,
  // K must then be one block.
  std::optional<int> kept_slot;
  std::optional<Operand> carry;   // kOuter: the sums of earlier blocks of K, in contiguous rows
  ir::Program epilogue;           // its input 0 is the sum
  std::vector<Operand> operands;  // its other inputs, then its outputs
  Prefetches prefetches;

  const Size& extent(int dim) const { return loops[dim].extent; }
  bool has_rows_outermost() const { return order[1] == kM; }
  void set_rows_outermost(bool does) { order = {kBatch, does ? kM : kN, does ? kN : kM}; }
  int factors() const { return fold ? 1 : 2; }
  ir::Type sum_type() const { return ir::compute_type(epilogue.inputs[0]); }
  ir::LaneContents contents_of_a() const { return ir::contents_of(step, a.dtype, signed_bytes[0]); }
  ir::LaneContents contents_of_b() const { return ir::contents_of(step, b.dtype, signed_bytes[1]); }
  bool multiplies_codes() const { return unpacking && unpacking->form != ir::Unpacking::Form::kValues; }
  // Sets the blocks of the summed dimensions, given their extents from kK on. Sums of integers or codes need
  // none.
  void cut_sums_into_blocks(std::span<const std::int64_t> extents);

  std::string name() const;
  std::string explain(ir::ProgramPrinter& print) const;
  x86::MachineCode generate() const;
  void interpret(Arguments arguments) const;
  bool operator==(const Matmul&) const = default;
};

}  // namespace shapejit::kernels
