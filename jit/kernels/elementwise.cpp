#include "kernels/elementwise.hpp"

#include <algorithm>

#include "kernels/nest.hpp"
#include "kernels/pointwise.hpp"
#include "kernels/prefetcher.hpp"

namespace shapejit::kernels {
namespace {

class ElementwiseGenerator {
 public:
  explicit ElementwiseGenerator(const Elementwise& kernel)
      : kernel_(kernel),
        columns_(static_cast<int>(kernel.extents.size()) - 1),
        rows_(columns_ - 1),
        walked_from_(kernel.walk == Elementwise::Walk::kRows ? columns_ : rows_),
        emitter_(kernel.target),
        nest_(emitter_.code()),
        body_(emitter_, nest_, kernel.program, 0, kernel.operands, {.row = rows_, .column = columns_}),
        once_(body_.hoist(0)),
        once_a_walk_(body_.hoist(walked_from_)),
        vectors_(x86::Vectors::full_width(emitter_.code(), body_.is_wide())) {
    if (kernel.half_vectors) vectors_.lanes /= 2;
  }

  MachineCode generate() {
    if (kernel_.streaming) body_.stream_stores();
    body_.compute_hoisted(once_, vectors_);
    walk_from(0);
    if (kernel_.streaming) emitter_.code().append({x86::Mnemonic::kFence});
    return emitter_.finish();
  }

 private:
  void walk_from(int dim) {
    if (dim < walked_from_)
      return nest_.walk(dim, kernel_.extents[dim], {1}, [&](int) { walk_from(dim + 1); });
    body_.compute_hoisted(once_a_walk_, vectors_);
    switch (kernel_.walk) {
      case Elementwise::Walk::kRows:
        return walk_row();
      case Elementwise::Walk::kFlat:
        return walk_flat();
      case Elementwise::Walk::kTiles:
      case Elementwise::Walk::kStrips:
        return walk_tiles();
    }
  }

  void walk_row() {
    const int lanes = vectors_.lanes;
    nest_.walk(columns_, kernel_.extents[columns_], {kernel_.unroll * lanes, lanes, 1}, [&](int columns) {
      if (columns >= lanes) prefetch_ahead(columns);
      body_.emit(vectors_, flat_patches(1, 1, columns, lanes), kernel_.unroll);
    });
  }

  void prefetch_ahead(int columns) {
    for (int i = 0; i < std::ssize(kernel_.prefetch_bytes); ++i) {
      const bool is_streamed = kernel_.streaming && i >= std::ssize(kernel_.program.inputs);
      if (kernel_.prefetch_bytes[i] == 0 || is_streamed) continue;
      for (int byte = 0; byte < columns * size_of(kernel_.operands[i].dtype); byte += kLineBytes) {
        prefetch(emitter_.code(), nest_.at(body_.pointer_of(i)) + (kernel_.prefetch_bytes[i] + byte), true);
      }
    }
  }

  void walk_flat() {
    const auto patches = [&](int rows) {
      return flat_patches(1, rows, static_cast<int>(kernel_.extents[columns_]), vectors_.lanes);
    };
    body_.hold_shared_rows(vectors_, patches(kernel_.block_rows));
    nest_.walk(rows_, kernel_.extents[rows_], {kernel_.block_rows, 1},
               [&](int rows) { body_.emit(vectors_, patches(rows), kernel_.unroll); });
  }

  bool transposes(int input) const {
    const Operand& operand = kernel_.operands[input];
    return is_transposed(operand.dtype, operand.strides[rows_], operand.strides[columns_]);
  }

  // A band of rows uses up each cache line of a transposed input, and a tile each 16 bytes of it.
  void walk_tiles() {
    int narrowest = 4;
    for (int input = 0; input < std::ssize(kernel_.program.inputs); ++input) {
      if (transposes(input)) narrowest = std::min(narrowest, size_of(kernel_.operands[input].dtype));
    }
    const int tile_rows = x86::kChunkBytes / narrowest;
    if (kernel_.walk == Elementwise::Walk::kStrips) {
      return nest_.walk(columns_, kernel_.extents[columns_], {vectors_.lanes, 1}, [&](int columns) {
        nest_.walk(rows_, kernel_.extents[rows_], {tile_rows, 1},
                   [&](int rows) { emit_tile(rows, columns); });
      });
    }
    nest_.walk(rows_, kernel_.extents[rows_], {kLineBytes / narrowest, tile_rows, 1}, [&](int band_rows) {
      nest_.walk(columns_, kernel_.extents[columns_], {vectors_.lanes, 1}, [&](int columns) {
        nest_.walk(rows_, band_rows, {tile_rows}, [&](int rows) { emit_tile(rows, columns); });
      });
    });
  }

  void emit_tile(int rows, int columns) {
    const std::vector<Patch> patches = flat_patches(1, rows, columns, columns);
    x86::Loader loader(vectors_);
    std::vector<std::vector<x86::Vec>> transposed(kernel_.program.inputs.size());
    body_.emit(vectors_, patches, kernel_.unroll, [&](int input, int row) -> x86::Vec {
      const DType dtype = kernel_.operands[input].dtype;
      const int group = x86::kChunkBytes / size_of(dtype);
      // A last, short group steps back to read 16 bytes all the same, if rows are known to lie behind it.
      const int overlap = std::max(0, row / group * group + group - rows);
      if (!transposes(input) || (overlap > 0 && kernel_.extents[rows_] < group)) return {};
      if (row % group == 0) {
        const x86::Offsets offsets =
            patches[row].offsets(body_.strides_of(input), std::int64_t{-overlap} * size_of(dtype));
        transposed[input] = loader.transposed(dtype, nest_.at(body_.pointer_of(input)), offsets);
      }
      return transposed[input][overlap + row % group];
    });
  }

  const Elementwise& kernel_;
  int columns_;
  int rows_;
  int walked_from_;
  x86::Emitter emitter_;
  Nest nest_;
  Pointwise body_;
  int once_;
  int once_a_walk_;
  x86::Vectors vectors_;
};

}  // namespace

MachineCode Elementwise::generate() const { return ElementwiseGenerator(*this).generate(); }

std::string Elementwise::key() const {
  Key key;
  key.add('E', target, program, extents, operands, walk, half_vectors, unroll, block_rows, streaming,
          prefetch_bytes);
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
      text += "\nvectors run flat across " + std::to_string(block_rows) + " short rows at a time";
      break;
    case Walk::kTiles:
    case Walk::kStrips:
      text += "\ntiles of the two innermost loops are transposed in registers";
      break;
  }
  text += ", " + std::to_string(unroll) + " interleaved" + (half_vectors ? ", 256 bits wide" : "") +
          (streaming ? ", with streaming stores\n" : "\n");
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::size_t inputs = program.inputs.size();
    text += operand_text(i < inputs ? "input " + std::to_string(i) : "output " + std::to_string(i - inputs),
                         operands[i]);
  }
  return text + "IR:\n" + ir::to_string(program);
}

}  // namespace shapejit::kernels
