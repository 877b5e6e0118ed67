#include <algorithm>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "kernels/matmul/dot_tiles.hpp"
#include "kernels/matmul/grid_tile.hpp"
#include "kernels/matmul/lanes_tiles.hpp"
#include "kernels/matmul/matmul.hpp"
#include "kernels/matmul/outer_tiles.hpp"
#include "kernels/matmul/quantized_sums.hpp"
#include "kernels/pointwise.hpp"
#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::kernels {
namespace {

using x86::Vec;

// Walks from tile to tile, has each summed in the way of its kind, and runs the epilogue on the sums.
class MatmulGenerator {
 public:
  explicit MatmulGenerator(const Matmul& kernel)
      : kernel_(kernel),
        emitter_(kernel.target),
        nest_(code_),
        a_(nest_.add(kernel.a)),
        moving_b_(kernel.b),
        b_(nest_.add(moving_b_)),
        carry_(kernel.carry ? nest_.add(*kernel.carry) : -1),
        epilogue_(emitter_, nest_, kernel.epilogue, 1, kernel.operands, {kBatch, kM, kN}),
        once_(epilogue_.hoist(0)),
        vectors_{code_, tile_.lanes, ir::is_wide(kernel.sum_type())},
        epilogue_vectors_{code_,
                          std::min(tile_.lanes, x86::Vectors::full_width(code_, epilogue_.is_wide()).lanes),
                          epilogue_.is_wide()},
        loader_(vectors_),
        loops_(kernel, vectors_, nest_, moving_b_),
        accumulators_(kernel, vectors_) {
    if (kernel.unpacking) quantized_.emplace(kernel, emitter_, vectors_, nest_, a_, b_);
  }

  x86::MachineCode generate() {
    if (kernel_.carry && tile_.kind != Tile::Kind::kOuter)
      throw std::logic_error("only outer products carry sums");
    epilogue_.compute_hoisted(once_, epilogue_vectors_);
    if (tile_.kind == Tile::Kind::kGrid) {
      loops_.walk_grid(
          [&](const Block& block, const GridTile::Origin& origin) { emit_grid_tile(block, origin); });
    } else if (tile_.kind == Tile::Kind::kLanes) {
      emit_lanes();
    } else {
      loops_.walk_items([&](int) { emit_matrix(); });
    }
    return emitter_.finish();
  }

 private:
  void emit_lanes() {
    LanesTiles tiles(context_);
    tiles.hold_shared_factor();
    loops_.walk_items([&](int items) { tiles.sum(items, [&](const TileResults& sums) { finish(sums); }); });
  }

  void emit_matrix() {
    const auto start_strip = [&] {
      if (quantized_) quantized_->start_strip();
    };
    loops_.walk_tiles(start_strip, [&](int rows, int columns) { emit_tile(rows, columns); });
  }

  void emit_tile(int rows, int columns) {
    if (const int each = tile_.columns / tile_.turns; columns > each)
      return nest_.walk_runs(kN, {{1, each}, {1, columns - each}}, [&](int part) { emit_tile(rows, part); });
    if (kernel_.prefetches.results) prefetch_results(rows, columns);
    if (tile_.kind == Tile::Kind::kDot) return finish(DotTiles(context_).sum(rows, columns));
    RowSums sums = quantized_ ? in_whole_vectors(quantized_->sum(rows, columns), rows, columns)
                              : outer_.sum(rows, columns);
    if (kernel_.carry) add_carried_sums(sums, *kernel_.carry);
    finish(results_of(kernel_, vectors_, sums));
  }

  void emit_grid_tile(const Block& block, const GridTile::Origin& origin) {
    GridTile tile(kernel_, vectors_, nest_, {a_, b_}, block, origin);
    loops_.walk_sum(tile.accumulators(), 1, [&](int index, int) { tile.add_step(index); });
    const std::vector<Vec> sums = tile.results();
    if (tile_.lane_items > 1) return finish({tile.patches(), sums});
    TileResults results;
    const std::ptrdiff_t each = std::ssize(sums) / block.items;
    for (int item = 0; item < block.items; ++item) {
      const auto first = sums.begin() + item * each;
      TileResults own =
          results_of(kernel_, vectors_, in_whole_vectors({first, first + each}, block.rows, block.columns));
      for (std::size_t i = 0; i < own.patches.size(); ++i) {
        for (Point& point : own.patches[i].points) point.item = static_cast<std::int16_t>(item);
        results.push_back(own.patches[i], own.values[i]);
      }
    }
    finish(results);
  }

  RowSums in_whole_vectors(std::vector<Vec> values, int rows, int columns) const {
    return {std::move(values), rows, columns, (columns - 1) / tile_.lanes * tile_.lanes};
  }

  // They come last, so that the products do not round at their size.
  void add_carried_sums(RowSums& sums, const Operand& carry) {
    auto sum = sums.values.begin();
    for (int row = 0; row < sums.rows; ++row) {
      for (int column = 0; column < sums.columns; column += tile_.lanes, ++sum) {
        const x86::Address address = nest_.at(carry_, row * carry.strides[kM] + column * carry.strides[kN]);
        const Vec carried =
            loader_.contiguous(carry.dtype, address, std::min(tile_.lanes, sums.columns - column));
        *sum = x86::binary(vectors_, ir::Op::kAdd, kernel_.sum_type(), *sum, carried);
      }
    }
  }

  void prefetch_results(int rows, int columns) {
    constexpr std::int64_t kFarRowBytes = 1536;  // the processor follows an input with nearer rows by itself
    const int inputs = static_cast<int>(kernel_.epilogue.inputs.size());
    for (int index = 1; index <= std::ssize(kernel_.operands); ++index) {
      const PointStrides strides = epilogue_.strides_of(index);
      if (index < inputs && (strides.row.magnitude() < kFarRowBytes || strides.column == 0)) continue;
      const bool along_rows = strides.column.magnitude() <= strides.row.magnitude() || rows == 1;
      const Size run = along_rows ? columns * strides.column : rows * strides.row;
      const Size& between_runs = along_rows ? strides.row : strides.column;
      for (int i = 0; i < (along_rows ? rows : columns) && run.magnitude() <= 8L * kLineBytes; ++i) {
        for (std::int64_t byte = 0; byte < run.constant(); byte += kLineBytes)
          code_.prefetch(nest_.at(epilogue_.pointer_of(index), i * between_runs + byte), false);
      }
    }
  }

  void finish(const TileResults& sums) {
    // An epilogue with 64-bit values takes 32-bit sums half a vector at a time.
    const int lanes = epilogue_vectors_.lanes;
    std::vector<Patch> halves;
    std::vector<std::pair<int, bool>> origins;
    for (int i = 0; i < std::ssize(sums.patches) && lanes < tile_.lanes; ++i) {
      for (int first = 0; first < sums.patches[i].count; first += lanes) {
        halves.push_back(sums.patches[i].slice(first, lanes));
        origins.emplace_back(i, first > 0);
      }
    }
    // Copies of the epilogue hide each other's latency. If it only stores, they need no registers.
    int copies = code_.avx512() ? 4 : 2;
    if (kernel_.epilogue.instructions.size() == 1 && halves.empty())
      copies = static_cast<int>(sums.patches.size());
    epilogue_.emit(epilogue_vectors_, halves.empty() ? sums.patches : halves, copies,
                   [&](int input, int patch) -> Vec {
                     if (input != 0) return {};
                     if (halves.empty()) return sums.values[patch];
                     const Vec whole = sums.values[origins[patch].first];
                     return origins[patch].second ? x86::upper_half(code_, whole) : whole.as(whole.bytes / 2);
                   });
  }

  const Matmul& kernel_;
  const Tile& tile_ = kernel_.tile;
  x86::Emitter emitter_;
  x86::Listing& code_ = emitter_.code();
  Nest nest_;
  int a_;
  Operand moving_b_;  // with the strides by which its pointer moves now
  int b_;
  int carry_;
  Pointwise epilogue_;
  int once_;  // the epilogue's level that no loop changes
  x86::Vectors vectors_;
  x86::Vectors epilogue_vectors_;
  x86::Loader loader_;
  MatmulLoops loops_;
  Accumulators accumulators_;
  TileContext context_{kernel_, vectors_, nest_, a_, b_, loader_, loops_, accumulators_};
  OuterTiles outer_{context_};
  std::optional<QuantizedSums> quantized_;
};

}  // namespace

x86::MachineCode Matmul::generate() const { return MatmulGenerator(*this).generate(); }

}  // namespace shapejit::kernels
