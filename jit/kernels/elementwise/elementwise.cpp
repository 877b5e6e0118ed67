#include "kernels/elementwise/elementwise.hpp"

#include <algorithm>

#include "kernels/elementwise/body.hpp"
#include "kernels/matmul/prefetcher.hpp"
#include "kernels/nest.hpp"

namespace shapejit::kernels {
namespace {

class ElementwiseGenerator {
 public:
  explicit ElementwiseGenerator(const Elementwise& kernel)
      : kernel_(kernel),
        columns_(static_cast<int>(kernel.extents.size()) - 1),
        walked_from_(kernel.first_walked()),
        rows_(kernel.has_tiles() ? walked_from_ : columns_ - 1),
        items_(columns_ - walked_from_ < 2 ? -1
               : kernel.has_tiles()        ? columns_ - 1
                                           : walked_from_),
        emitter_(kernel.target, kernel.length_slot),
        nest_(emitter_.code()),
        pointwise_(emitter_, nest_, kernel.program, 0, kernel.operands,
                   {.item = items_, .row = walked_from_ < columns_ ? rows_ : -1, .column = columns_}),
        once_(pointwise_.hoist(0)),
        once_a_walk_(pointwise_.hoist(walked_from_)),
        vectors_(x86::Vectors::full_width(emitter_.code(), pointwise_.is_wide())) {
    if (kernel.half_vectors) vectors_.lanes /= 2;
    const bool dense = kernel.dense_bytes != 0;
    lanes_ = dense ? kernel.target.vector_bytes() / kernel.dense_bytes : vectors_.lanes;
    body_ = dense ? make_dense_body(emitter_, pointwise_, kernel.dense_bytes, kernel.unroll)
                  : make_lane_body(emitter_, pointwise_, vectors_, kernel.unroll);
  }

  MachineCode generate() {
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
    switch (kernel_.walk) {
      case Elementwise::Walk::kRows:
        return walk_row();
      case Elementwise::Walk::kFlat:
      case Elementwise::Walk::kItems:
        return walk_flat();
      case Elementwise::Walk::kTiles:
        return walk_panels();
      case Elementwise::Walk::kItemTiles:
        return walk_item_tiles();
      case Elementwise::Walk::kStrips:
        return walk_strips();
    }
  }

  bool can_mask_tail() const {
    for (int i = 0; i < std::ssize(kernel_.operands); ++i) {
      const std::int64_t stride = kernel_.operands[i].strides.back();
      if (stride != size_of(kernel_.operands[i].dtype) && (stride != 0 || i >= inputs())) return false;
    }
    return kernel_.target.avx512();
  }

  void walk_row() {
    const auto emit = [&](int columns) {
      if (columns >= lanes_) prefetch_ahead({.columns = columns});
      body_->emit_flat({.columns = columns}, kernel_.streaming);
    };
    const std::int64_t extent = kernel_.extents[columns_];
    const auto takes_stride = [](const Operand& operand) {
      return slot_of_stride(operand.strides.back()) >= 0;
    };
    if (std::ranges::any_of(kernel_.operands, takes_stride)) return nest_.walk(columns_, extent, {1}, emit);
    const int step = kernel_.unroll * lanes_;
    if (extent >= 0 || !can_mask_tail())
      return nest_.walk(columns_, extent, {step, lanes_, lanes_ / 4, 1}, emit);
    nest_.walk(
        columns_, extent, {step, lanes_},
        [&](int columns) { columns < lanes_ ? body_->emit_counted(nest_.remaining()) : emit(columns); }, 1);
  }

  void walk_flat() {
    const auto block = [&](int size) -> Block {
      const auto columns = static_cast<int>(kernel_.extents[columns_]);
      if (walked_from_ == rows_) return {.rows = size, .columns = columns};
      return {size, static_cast<int>(kernel_.extents[rows_]), columns};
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
  void walk_in_tiles(int dim, std::int64_t extent, int long_step, int step, const Nest::Body& body) {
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

  void walk_panels() {
    if (kernel_.panel_columns == 0) return walk_bands(kernel_.extents[columns_]);
    walk_in_tiles(columns_, kernel_.extents[columns_], kernel_.panel_columns, step_columns(),
                  [&](int columns) { walk_bands(columns); });
  }

  void walk_bands(std::int64_t panel_columns) {
    const int step = step_columns();
    walk_in_tiles(rows_, kernel_.extents[rows_], kernel_.band_rows(), tile_rows(), [&](int band_rows) {
      walk_in_tiles(columns_, panel_columns, step, step, [&](int columns) {
        if (columns == step) prefetch_ahead({.rows = band_rows, .columns = columns});
        nest_.walk(rows_, band_rows, {tile_rows()}, [&](int rows) {
          nest_.walk(columns_, columns, {lanes_},
                     [&](int lanes) { emit_tile({1, rows, lanes}, kernel_.streaming && columns == step); });
        });
      });
    });
  }

  void walk_item_tiles() {
    walk_in_tiles(rows_, kernel_.extents[rows_], kernel_.band_rows(), tile_rows(), [&](int band_rows) {
      nest_.walk(items_, kernel_.extents[items_], {kernel_.block_extent, 1}, [&](int items) {
        nest_.walk(columns_, kernel_.extents[columns_], {lanes_}, [&](int columns) {
          nest_.walk(rows_, band_rows, {tile_rows()},
                     [&](int rows) { emit_tile({items, rows, columns}, false); });
        });
      });
    });
  }

  void walk_strips() {
    nest_.walk(columns_, kernel_.extents[columns_], {lanes_, 1}, [&](int columns) {
      nest_.walk(rows_, kernel_.extents[rows_], {tile_rows(), 1},
                 [&](int rows) { emit_tile({1, rows, columns}, false); });
    });
  }

  void emit_tile(const Block& tile, bool streams) {
    const std::int64_t extent = kernel_.extents[rows_];
    body_->emit_tile(tile, extent > 0 ? extent : std::max(tile.rows, kernel_.least_extent), streams);
  }

  void prefetch_ahead(const Block& block) {
    for (int i = 0; i < std::ssize(kernel_.prefetch_bytes); ++i) {
      if (kernel_.prefetch_bytes[i] == 0 || (kernel_.streaming && i >= inputs())) continue;
      const x86::Address ahead = pointwise_.address_of(i) + kernel_.prefetch_bytes[i];
      for (const std::int64_t line : block.lines(pointwise_.strides_of(i)))
        prefetch(emitter_.code(), ahead + line, true);
    }
  }

  const Elementwise& kernel_;
  int columns_;
  int walked_from_;
  int rows_;
  int items_;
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

int Elementwise::band_rows() const {
  int narrowest = 4;
  for (const Operand& input : std::span(operands).first(program.inputs.size())) {
    if (wants_transposing(input.dtype, input.strides[first_walked()], input.strides.back()))
      narrowest = std::min(narrowest, size_of(input.dtype));
  }
  return kLineBytes / narrowest;
}

MachineCode Elementwise::generate() const { return ElementwiseGenerator(*this).generate(); }

std::string Elementwise::key() const {
  Key key;
  key.add('E', target, length_slot, program, extents, operands, walk, half_vectors, dense_bytes, unroll,
          block_extent, panel_columns, least_extent, streaming, prefetch_bytes);
  return key.take();
}

std::string Elementwise::name() const {
  std::string text = "elementwise_" + std::string(name_of(operands.back().dtype));
  for (std::size_t i = 0; i < extents.size(); ++i) text += (i == 0 ? "_" : "x") + extent_text(extents[i]);
  return text;
}

std::string Elementwise::explain() const {
  std::string text = "loops, outermost first:";
  for (const std::int64_t extent : extents) text += " " + extent_text(extent);
  switch (walk) {
    case Walk::kRows:
      text += "\nvectors run along the innermost loop";
      break;
    case Walk::kFlat:
      text += "\nvectors run flat across " + std::to_string(block_extent) + " short rows at a time";
      break;
    case Walk::kItems:
      text += "\nvectors run flat across " + std::to_string(block_extent) + " small matrices at a time";
      break;
    case Walk::kTiles:
    case Walk::kItemTiles:
    case Walk::kStrips:
      text += "\ntiles of the innermost loops are transposed in registers";
      break;
  }
  if (panel_columns != 0) text += ", in panels of " + std::to_string(panel_columns) + " columns";
  if (dense_bytes != 0)
    text += ", " + std::to_string(target.vector_bytes() / dense_bytes) + " narrow elements to a vector";
  text += ", " + std::to_string(unroll) + " interleaved" + (half_vectors ? ", 256 bits wide" : "") +
          (streaming ? ", with streaming stores\n" : "\n");
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::size_t inputs = program.inputs.size();
    text += operand_text(i < inputs ? "input " + std::to_string(i) : "output " + std::to_string(i - inputs),
                         operands[i], length_slot);
  }
  return text + "IR:\n" + ir::to_string(program);
}

}  // namespace shapejit::kernels
