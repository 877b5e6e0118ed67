#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/quantization.hpp"

namespace shapejit::formats {

// Moves the bits of one row between the blocks of a file and its column of a panel, and loses none.
class Repacker {
 public:
  static constexpr int kMargin = 8;  // bytes that it may read, and write back, on either side of a row

  explicit Repacker(const Quantization& quantization);

  void to_panel(const std::byte* row, std::int64_t blocks, std::byte* panel, int column) const;
  // The row must hold zeros.
  void from_panel(const std::byte* panel, int column, std::int64_t blocks, std::byte* row) const;

 private:
  // The bits of `mask` in a cell are those of the file from `byte` and `shift` on.
  struct Move {
    int byte;
    int shift;
    std::uint32_t mask;
  };

  // One word or field of a block in a panel.
  struct Cell {
    int offset;  // of its first column
    int size;
    std::uint32_t flipped = 0;
    std::vector<Move> moves;

    void take(int bit, Bits from);
  };

  std::size_t add_cell(int size);
  void add_field(const Quantization::Field& field, int group);

  int file_bytes_;
  int panel_bytes_ = 0;
  std::vector<Cell> cells_;
};

}  // namespace shapejit::formats
