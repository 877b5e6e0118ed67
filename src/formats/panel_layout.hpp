#pragma once

#include "formats/quantization.hpp"

namespace shapejit::formats {

// Where one column of a panel keeps the bits of a quantized block. It is the same on every processor.
//
// The header has the block's fields. A part has words of codes, and then each of its groups' fields. Tiles
// want four consecutive codes in the bytes of a word, so codes under 8 bits lie in the same bits of all four
// bytes: two nibbles to a byte in the first four words, and any higher bits in the words after those.
struct PanelLayout {
  // Some bits in each byte of a word.
  struct Piece {
    int word = 0;
    int shift = 0;
    int count = 0;
  };

  const Quantization& quantization;

  int parts() const { return quantization.depth / kPartValues; }
  int groups_in_part() const { return kPartValues / quantization.group; }
  int words() const { return quantization.code_bits; }  // since a part has as many values as a word has bits
  int header_bytes() const { return bytes_of(quantization.block_fields); }
  int part_bytes() const { return 4 * words() + groups_in_part() * bytes_of(quantization.group_fields); }
  int block_bytes() const { return header_bytes() + parts() * part_bytes(); }

  // The low bits of codes 4 * quad to 4 * quad + 3 of a part, and any others.
  std::array<Piece, 2> pieces_of(int quad) const {
    if (quantization.code_bits == 8) return {{{quad, 0, 8}}};
    const int high = quantization.code_bits - 4;
    return {{{quad / 2, quad % 2 * 4, 4}, {4 + quad * high / 8, quad * high % 8, high}}};
  }

  static int bytes_of(std::span<const Quantization::Field> fields) {
    int bytes = 0;
    for (const Quantization::Field& field : fields) bytes += size_of(field.dtype);
    return bytes;
  }
};

}  // namespace shapejit::formats
