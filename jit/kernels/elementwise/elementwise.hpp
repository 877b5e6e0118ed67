#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.hpp"
#include "kernels/operand.hpp"
#include "x86/machine_code.hpp"
#include "x86/target.hpp"

namespace shapejit::kernels {

// A program applied at every point of a nest of loops. The last dimension is called the columns, and the one
// before it the rows.
struct Elementwise {
  enum class Walk : std::uint8_t {
    kRows,   // vectors run along each row
    kFlat,   // vectors run on from one short row into the next, `block_extent` rows at a time
    kItems,  // the same across items, the dimension before the rows, and `block_extent` of those at a time
    kTiles,  // inputs that are contiguous down the columns are transposed in registers
    // The same for short rows. The last dimensions are rows, items, columns; a vector holds `block_extent`
    // items.
    kItemTiles,
    kStrips,  // the tiles of kTiles, taken down each strip of columns, so that those inputs are read in order
  };

  // Unless it is plain, there is one output, and the program's second says how many elements further on that
  // goes. The points are then stored in row-major order.
  enum class Store : std::uint8_t { kPlain, kDisplaced, kAddedWhereDisplaced };

  x86::Target target;
  ir::Program program;
  std::vector<Size> extents;      // outermost first; a flat walk has no count inside its first dimension
  std::vector<Operand> operands;  // the program's inputs, then its outputs
  Walk walk = Walk::kRows;
  Store store = Store::kPlain;
  bool half_vectors = false;  // 256 bits of AVX-512
  // If not 0: lanes have this size, one or two bytes, and no operand that the walk moves has larger elements.
  // The outputs are then contiguous along a vector, and those strides are known.
  int dense_bytes = 0;
  int unroll = 1;  // the copies of the program that are interleaved
  int block_extent = 1;
  // With kTiles, if not 0: all rows of so many columns are done before the next columns.
  int slab_columns = 0;
  // With tiles, if not 0: over all calls, the count's dimension has this extent plus a multiple of
  // kLineBytes, and only the last call's count is no such multiple.
  int least_extent = 0;
  // With outputs that are contiguous along a vector: whole vectors bypass the caches, and must be aligned.
  bool streaming = false;
  // How far ahead of each block each of the first operands is prefetched, or 0.
  std::vector<Size> prefetch_bytes;

  // The first of the dimensions that vectors and tiles run across.
  int first_walked() const {
    const bool has_items = walk == Walk::kItems || walk == Walk::kItemTiles;
    return static_cast<int>(extents.size()) - (walk == Walk::kRows ? 1 : 2) - (has_items ? 1 : 0);
  }
  std::span<const Operand> inputs() const { return std::span(operands).first(program.inputs.size()); }
  std::span<const Operand> outputs() const { return std::span(operands).subspan(program.inputs.size()); }
  bool has_tiles() const { return walk >= Walk::kTiles; }
  // Whether the operand is not the same all through a walk.
  bool moves(const Operand& operand) const;
  // Whether some such operand has bytes, where lanes have two. No walk with tiles does that.
  bool widens_bytes() const;
  // With tiles: the rows that use up a cache line of each transposed input.
  int band_rows() const;

  std::string name() const;
  std::string explain(ir::ProgramPrinter& print) const;
  x86::MachineCode generate() const;
  void interpret(Arguments arguments) const;
  bool operator==(const Elementwise&) const = default;
};

}  // namespace shapejit::kernels
