#include "formats/repacker.hpp"

#include <algorithm>
#include <cstring>

#include "formats/panel_layout.hpp"

namespace shapejit::formats {
namespace {

// A call of memcpy with a size that the compiler does not know would take longer than all the rest.
void copy_small(void* to, const void* from, int size) {
  if (size == 4) {
    std::memcpy(to, from, 4);
  } else if (size == 2) {
    std::memcpy(to, from, 2);
  } else {
    std::memcpy(to, from, 1);
  }
}

std::uint64_t bits_at(const std::byte* address) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, sizeof(bits));
  return bits;
}

}  // namespace

// Bits that move the same distance move together.
void Repacker::Cell::take(int bit, Bits from) {
  if (from.count == 0) return;
  const int distance = 8 * from.byte + from.shift - bit;
  const Move move{distance >> 3, distance & 7, static_cast<std::uint32_t>(((1ULL << from.count) - 1) << bit)};
  const auto same = std::ranges::find_if(
      moves, [&](const Move& each) { return each.byte == move.byte && each.shift == move.shift; });
  if (same == moves.end()) return moves.push_back(move);
  same->mask |= move.mask;
}

std::size_t Repacker::add_cell(int size) {
  cells_.push_back({panel_bytes_, size});
  panel_bytes_ += size * kQuantizedPanelColumns;
  return cells_.size() - 1;
}

void Repacker::add_field(const Quantization::Field& field, int group) {
  Cell& cell = cells_[add_cell(size_of(field.dtype))];
  const auto [low, high] = field.place(group);
  cell.take(0, low);
  cell.take(low.count, high);
}

Repacker::Repacker(const Quantization& quantization) : file_bytes_(quantization.bytes) {
  const PanelLayout layout{quantization};
  for (const Quantization::Field& field : quantization.block_fields) add_field(field, 0);
  for (int part = 0; part < layout.parts(); ++part) {
    const std::size_t first_word = cells_.size();
    for (int word = 0; word < layout.words(); ++word)
      cells_[add_cell(4)].flipped = quantization.has_signed_codes ? 0x80808080 : 0;
    for (int i = 0; i < kPartValues; ++i) {
      const Place place = quantization.code(part * kPartValues + i);
      for (std::size_t half = 0; const PanelLayout::Piece piece : layout.pieces_of(i / 4)) {
        // An empty piece may name a word that the part lacks.
        if (piece.count > 0) cells_[first_word + piece.word].take(8 * (i % 4) + piece.shift, place[half]);
        ++half;
      }
    }
    for (int group = 0; group < layout.groups_in_part(); ++group) {
      for (const Quantization::Field& field : quantization.group_fields)
        add_field(field, part * layout.groups_in_part() + group);
    }
  }
}

void Repacker::to_panel(const std::byte* row, std::int64_t blocks, std::byte* panel, int column) const {
  for (; blocks > 0; --blocks, row += file_bytes_, panel += panel_bytes_) {
    for (const Cell& cell : cells_) {
      std::uint32_t bits = cell.flipped;
      for (const auto [byte, shift, mask] : cell.moves) bits ^= (bits_at(row + byte) >> shift) & mask;
      copy_small(panel + cell.offset + column * cell.size, &bits, cell.size);
    }
  }
}

void Repacker::from_panel(const std::byte* panel, int column, std::int64_t blocks, std::byte* row) const {
  for (; blocks > 0; --blocks, row += file_bytes_, panel += panel_bytes_) {
    for (const Cell& cell : cells_) {
      std::uint32_t bits = 0;
      copy_small(&bits, panel + cell.offset + column * cell.size, cell.size);
      for (const auto [byte, shift, mask] : cell.moves) {
        const std::uint64_t joined =
            bits_at(row + byte) | (std::uint64_t{(bits ^ cell.flipped) & mask} << shift);
        std::memcpy(row + byte, &joined, sizeof(joined));
      }
    }
  }
}

}  // namespace shapejit::formats
