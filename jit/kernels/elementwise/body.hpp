#pragma once

#include <cstdint>
#include <memory>

#include "kernels/patch.hpp"
#include "kernels/pointwise.hpp"
#include "x86/emitter.hpp"

namespace shapejit::kernels {

// What an elementwise kernel does to a block of points, from where its pointers stand. With `streams`, whole
// vectors bypass the caches.
class ElementwiseBody {
 public:
  ElementwiseBody() = default;
  ElementwiseBody(const ElementwiseBody&) = delete;
  ElementwiseBody& operator=(const ElementwiseBody&) = delete;
  virtual ~ElementwiseBody() = default;

  // Follows Pointwise::compute_hoisted(), ahead of the loops over blocks.
  virtual void start_walk() = 0;
  // Loads the inputs that every block of a flat walk shares.
  virtual void hold_shared(const Block& block) = 0;
  // Vectors run on from each row into the next.
  virtual void emit_flat(const Block& block, bool streams) = 0;
  // A vector for each row, across all items. The tile is the end of `known_rows` rows at least, all of which
  // may be read.
  virtual void emit_tile(const Block& tile, std::int64_t known_rows, bool streams) = 0;
  // Less than a vector of one row, in which every operand is contiguous or hoisted. AVX-512 only.
  virtual void emit_counted(x86::Gpr columns) = 0;
};

// Each element has a lane of its compute type, and `copies` vectors are interleaved.
std::unique_ptr<ElementwiseBody> make_lane_body(x86::Emitter& emitter, Pointwise& pointwise,
                                                x86::Vectors vectors, int copies);

// Lanes have `lane_bytes`, one or two, and so have the elements of the operands that are not hoisted, unless
// `widens_bytes`. The outputs are contiguous. Null if bytes are widened and the program cannot keep to those
// lanes.
std::unique_ptr<ElementwiseBody> make_dense_body(x86::Emitter& emitter, Pointwise& pointwise, int lane_bytes,
                                                 bool widens_bytes, int copies);

// The 16 bytes of a transposed input's column that hold a row of a tile. A last, short group steps back.
struct RowGroup {
  RowGroup(int row, int rows, std::int64_t row_stride) {
    const int size = x86::kChunkBytes / static_cast<int>(row_stride < 0 ? -row_stride : row_stride);
    const int first = std::min(row / size * size, rows - size);
    is_new = row % size == 0;
    offset = row_stride * (row_stride < 0 ? first + size - 1 : first);
    index = row_stride < 0 ? first + size - 1 - row : row - first;
  }

  bool is_new;
  std::int64_t offset;  // from the tile's first row
  int index;            // of the row among the elements there
};

}  // namespace shapejit::kernels
