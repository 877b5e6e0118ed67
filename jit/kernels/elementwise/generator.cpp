#include "kernels/elementwise/elementwise.hpp"

#include <algorithm>

#include "kernels/elementwise/body.hpp"
#include "kernels/nest.hpp"

namespace shapejit::kernels {
namespace {

// The dimensions that vectors and tiles run across.
Pointwise::Axes walked_axes(const Elementwise& kernel) {
  const int columns = static_cast<int>(kernel.extents.size()) - 1;
  switch (kernel.walk) {
    case Elementwise::Walk::kRows:
      return {.column = columns};
    case Elementwise::Walk::kItems:
      return {.item = columns - 2, .row = columns - 1, .column = columns};
    case Elementwise::Walk::kItemTiles:
      return {.item = columns - 1, .row = columns - 2, .column = columns};
    default:
      return {.row = columns - 1, .column = columns};
  }
}

class ElementwiseGenerator {
 public:
  explicit ElementwiseGenerator(const Elementwise& kernel)
      : kernel_(kernel),
        emitter_(kernel.target),
        nest_(emitter_.code()),
        pointwise_(emitter_, nest_, kernel.program, 0, kernel.operands, axes_),
        once_(pointwise_.hoist(0)),
        once_a_walk_(pointwise_.hoist(walked_from_)),
        vectors_(x86::Vectors::full_width(emitter_.code(), pointwise_.is_wide())) {
    if (kernel.store != Elementwise::Store::kPlain)
      pointwise_.displace_stores(kernel.store == Elementwise::Store::kAddedWhereDisplaced);
    if (kernel.half_vectors) vectors_.lanes /= 2;
    if (kernel.dense_bytes != 0)
      body_ = make_dense_body(emitter_, pointwise_, kernel.dense_bytes, kernel.widens_bytes(), kernel.unroll);
    lanes_ = body_ ? kernel.target.vector_bytes() / kernel.dense_bytes : vectors_.lanes;
    if (!body_) body_ = make_lane_body(emitter_, pointwise_, vectors_, kernel.unroll);
  }

  x86::MachineCode generate() {
    pointwise_.compute_hoisted(once_, vectors_);
    walk_from(0);
    if (kernel_.streaming) emitter_.code().append({x86::Mnemonic::kFence});
    return emitter_.finish();
  }

 private:
  int inputs() const { return static_cast<int>(kernel_.program.inputs.size()); }

  void walk_from(int dim) {
    if (dim < walked_from_)
      return nest_.walk(dim, kernel_.extents[dim], {1}, [&](int) { walk_from(dim + 1); });
    pointwise_.compute_hoisted(once_a_walk_, vectors_);
    body_->start_walk();
    walk();
    pointwise_.undo_moves(once_a_walk_);
  }

  void walk() {
    switch (kernel_.walk) {
      case Elementwise::Walk::kRows:
        return walk_row();
      case Elementwise::Walk::kFlat:
      case Elementwise::Walk::kItems:
        return walk_flat();
      case Elementwise::Walk::kTiles:
        return walk_slabs();
      case Elementwise::Walk::kItemTiles:
        return walk_item_tiles();
      case Elementwise::Walk::kStrips:
        return walk_strips();
    }
  }

  bool can_mask_tail() const {
    for (int i = 0; i < std::ssize(kernel_.operands); ++i) {
      const Operand& operand = kernel_.operands[i];
      const bool is_hoisted = i < inputs() && operand.strides.back() == 0;
      if (!is_hoisted && !operand.is_contiguous()) return false;
    }
    return kernel_.target.avx512() && kernel_.store == Elementwise::Store::kPlain &&
           !pointwise_.program().gathers() && std::ssize(kernel_.outputs()) <= Pointwise::kMostHeldOutputs;
  }

  void walk_row() {
    const auto emit = [&](int columns) {
      if (columns >= lanes_) prefetch_ahead({.columns = columns});
      body_->emit_flat({.columns = columns}, kernel_.streaming);
    };
    const Size& extent = kernel_.extents[axes_.column];
    const int step = kernel_.unroll * lanes_;
    if (extent.is_known() || !can_mask_tail())
      return nest_.walk(axes_.column, extent, {step, lanes_, lanes_ / 4, 1}, emit);
    nest_.walk(
        axes_.column, extent, {step, lanes_},
        [&](int columns) { columns < lanes_ ? body_->emit_counted(nest_.remaining()) : emit(columns); }, 1);
  }

  void walk_flat() {
    const auto block = [&](int size) -> Block {
      const auto columns = static_cast<int>(kernel_.extents[axes_.column].constant());
      if (walked_from_ == axes_.row) return {.rows = size, .columns = columns};
      return {size, static_cast<int>(kernel_.extents[axes_.row].constant()), columns};
    };
    const int whole = kernel_.block_extent;
    body_->hold_shared(block(whole));
    constexpr int kTailFraction = 8;  // a middle step keeps the tail of a long block to a few passes
    nest_.walk(walked_from_, kernel_.extents[walked_from_], {whole, std::max(1, whole / kTailFraction), 1},
               [&](int size) {
                 if (size == whole) prefetch_ahead(block(size));
                 body_->emit_flat(block(size), kernel_.streaming && size == whole);
               });
  }

  // A count ends in the one tail that it is known to have, or else goes down to single indices.
  void walk_in_tiles(int dim, const Size& extent, int long_step, int step, const Nest::Body& body) {
    if (kernel_.least_extent == 0) return nest_.walk(dim, extent, {long_step, step, 1}, body);
    nest_.walk(dim, extent, {long_step, step}, body, kernel_.least_extent % step);
  }

  // A tile uses 16 bytes of each column of a transposed input.
  int tile_rows() const { return kernel_.band_rows() * x86::kChunkBytes / kLineBytes; }

  // Streamed outputs get whole lines at a time, or the processor would send them to memory in pieces.
  int step_columns() const {
    int columns = lanes_;
    for (int i = inputs(); i < std::ssize(kernel_.operands) && kernel_.streaming; ++i)
      columns = std::max(columns, kLineBytes / size_of(kernel_.operands[i].dtype));
    return columns;
  }

  void walk_slabs() {
    if (kernel_.slab_columns == 0) return walk_bands(kernel_.extents[axes_.column]);
    walk_in_tiles(axes_.column, kernel_.extents[axes_.column], kernel_.slab_columns, step_columns(),
                  [&](int columns) { walk_bands(columns); });
  }

  void walk_bands(const Size& slab_columns) {
    const int step = step_columns();
    walk_in_tiles(axes_.row, kernel_.extents[axes_.row], kernel_.band_rows(), tile_rows(),
                  [&](int band_rows) {
                    walk_in_tiles(axes_.column, slab_columns, step, step, [&](int columns) {
                      if (columns == step) prefetch_ahead({.rows = band_rows, .columns = columns});
                      nest_.walk(axes_.row, band_rows, {tile_rows()}, [&](int rows) {
                        nest_.walk(axes_.column, columns, {lanes_}, [&](int lanes) {
                          emit_tile({1, rows, lanes}, kernel_.streaming && columns == step);
                        });
                      });
                    });
                  });
  }

  void walk_item_tiles() {
    walk_in_tiles(
        axes_.row, kernel_.extents[axes_.row], kernel_.band_rows(), tile_rows(), [&](int band_rows) {
          nest_.walk(axes_.item, kernel_.extents[axes_.item], {kernel_.block_extent, 1}, [&](int items) {
            nest_.walk(axes_.column, kernel_.extents[axes_.column], {lanes_}, [&](int columns) {
              nest_.walk(axes_.row, band_rows, {tile_rows()},
                         [&](int rows) { emit_tile({items, rows, columns}, false); });
            });
          });
        });
  }

  void walk_strips() {
    nest_.walk(axes_.column, kernel_.extents[axes_.column], {lanes_, 1}, [&](int columns) {
      nest_.walk(axes_.row, kernel_.extents[axes_.row], {tile_rows(), 1},
                 [&](int rows) { emit_tile({1, rows, columns}, false); });
    });
  }

  void emit_tile(const Block& tile, bool streams) {
    const Size& extent = kernel_.extents[axes_.row];
    body_->emit_tile(tile, extent.is_known() ? extent.constant() : std::max(tile.rows, kernel_.least_extent),
                     streams);
  }

  void prefetch_ahead(const Block& block) {
    for (int i = 0; i < std::ssize(kernel_.prefetch_bytes); ++i) {
      if (kernel_.prefetch_bytes[i] == 0 || (kernel_.streaming && i >= inputs())) continue;
      for (const Size& line : block.lines(pointwise_.strides_of(i)))
        emitter_.code().prefetch(nest_.at(pointwise_.pointer_of(i), kernel_.prefetch_bytes[i] + line));
    }
  }

  const Elementwise& kernel_;
  Pointwise::Axes axes_ = walked_axes(kernel_);
  int walked_from_ = kernel_.first_walked();
  x86::Emitter emitter_;
  Nest nest_;
  Pointwise pointwise_;
  int once_;
  int once_a_walk_;
  x86::Vectors vectors_;
  int lanes_ = 0;  // the points that a vector of the body holds
  std::unique_ptr<ElementwiseBody> body_;
};

}  // namespace

x86::MachineCode Elementwise::generate() const { return ElementwiseGenerator(*this).generate(); }

}  // namespace shapejit::kernels
