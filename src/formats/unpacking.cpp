#include "formats/unpacking.hpp"

#include <algorithm>
#include <utility>

#include "formats/panel_layout.hpp"

namespace shapejit::formats {
namespace {

using ir::Type;
using ir::Value;

// Writes the program for one part.
class PartReader {
 public:
  PartReader(const Quantization& quantization, ir::Features features) : layout_{quantization}, b_(features) {
    result_ = {.panel_columns = kQuantizedPanelColumns,
               .parts = layout_.parts(),
               .part_values = kPartValues,
               .group = quantization.group,
               .largest_code = quantization.levels != nullptr ? std::ranges::max(quantization.levels->entries)
                                                              : (1 << quantization.code_bits) - 1};
    std::vector<Value> header;
    for (const Quantization::Field& field : quantization.block_fields)
      header.push_back(declare(field.dtype, true));
    for (int word = 0; word < layout_.words(); ++word) words_.push_back(declare(DType::kI32, false));
    for (int group = 0; group < layout_.groups_in_part(); ++group) {
      std::vector<Value> fields = header;
      for (const Quantization::Field& field : quantization.group_fields)
        fields.push_back(declare(field.dtype, false));
      scalings_.push_back(quantization.scaling(fields));
    }
  }

  ir::Unpacking values() && {
    for (int i = 0; i < kPartValues; ++i) {
      const auto& [scale, offset, zero] = scalings_[i / result_.group];
      Value level = level_less(i, zero.valid() ? 0 : layout_.quantization.zero);
      if (zero.valid()) level = level - zero;
      b_.output(offset.valid() ? b_.fma(level, scale, offset) : level * scale, DType::kF32);
    }
    return finish();
  }

  ir::Unpacking codes() && {
    result_.form = ir::Unpacking::Form::kCodes;
    result_.zero_code = layout_.quantization.zero;
    for (int quad = 0; const auto& [scale, offset, zero] : scalings_) {
      for (int i = 0; i < result_.group / 4; ++i) b_.output(levels_of(quad++), DType::kI32);
      b_.output(scale, DType::kF32);
      if (!offset.valid() && !zero.valid()) continue;
      result_.form = ir::Unpacking::Form::kCodesAndOffsets;
      b_.output(offset.valid() ? offset : -zero * scale, DType::kF32);
    }
    return finish();
  }

 private:
  Value declare(DType dtype, bool in_header) {
    int& bytes = in_header ? result_.header_bytes : result_.part_bytes;
    result_.fields.push_back({in_header, bytes});
    bytes += size_of(dtype) * kQuantizedPanelColumns;
    return b_.input(dtype);
  }

  ir::Unpacking finish() {
    result_.program = b_.finish();
    return std::move(result_);
  }

  // a ^ (word & mask), as floats, for which that is one instruction.
  Value insert(Value into, Value word, std::uint32_t mask) {
    return b_.bitcast(into, Type::kF32) ^ (b_.bitcast(word, Type::kF32) & b_.from_bits(Type::kF32, mask));
  }

  Value moved_to(PanelLayout::Piece piece, int bit) {
    const Value word = words_[piece.word];
    return piece.shift > bit ? b_.shift_right_unsigned(word, piece.shift - bit) : word << (bit - piece.shift);
  }

  // Of four values, one in each byte.
  Value levels_of(int quad) {
    constexpr std::uint32_t kEachByte = 0x01010101;
    const auto [low, high] = layout_.pieces_of(quad);
    if (low.count == 8) return words_[low.word];
    const Value nibbles = moved_to(low, 0) & (0xF * kEachByte);
    if (layout_.quantization.levels != nullptr)
      return b_.look_up_bytes(*layout_.quantization.levels, nibbles);
    if (high.count == 0) return nibbles;
    return b_.bitcast(insert(nibbles, moved_to(high, 4), (((1U << high.count) - 1) << 4U) * kEachByte),
                      Type::kI32);
  }

  // A level becomes a float where it lies: under the exponent that makes its lowest bit worth 1. So only the
  // upper half of a word is ever shifted, and nothing is converted.
  Value level_less(int index, int zero) {
    const auto [low, high] = layout_.pieces_of(index / 4);
    const bool is_bare = high.count == 0 && layout_.quantization.levels == nullptr;
    const Value word = is_bare ? words_[low.word] : levels_of(index / 4);
    const int bit = (is_bare ? low.shift : 0) + index % 2 * 8;
    const auto lead = static_cast<double>(1 << (23 - bit));
    const Value half = index % 4 < 2 ? word : b_.shift_right_unsigned(word, 16);
    return insert(b_.constant(Type::kF32, lead), half, (is_bare ? (1U << low.count) - 1 : 0xFFU) << bit) -
           (lead + zero);
  }

  PanelLayout layout_;
  ir::Builder b_;
  ir::Unpacking result_;
  std::vector<Value> words_;
  std::vector<Scaling> scalings_;
};

}  // namespace

ir::Unpacking unpack_to_values(const Quantization& quantization, ir::Features features) {
  return PartReader(quantization, features).values();
}

ir::Unpacking unpack_to_codes(const Quantization& quantization, ir::Features features) {
  return PartReader(quantization, features).codes();
}

}  // namespace shapejit::formats
