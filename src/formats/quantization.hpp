#pragma once

#include <shapejit/dtype.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/builder.hpp"

namespace shapejit::formats {

inline constexpr int kPartValues = 32;
inline constexpr int kShortestGroup = 16;
inline constexpr int kQuantizedPanelColumns = 16;
inline constexpr int kLongestQuantizedBlock = 256;  // values; every block's length divides it

// Some bits of a block as a file holds it.
struct Bits {
  int byte = 0;
  int shift = 0;
  int count = 0;
};

// Where a number's low bits are, and any others.
using Place = std::array<Bits, 2>;

// A group's values are (level - zero) * scale + offset. Only the scale must be set.
struct Scaling {
  ir::Value scale;
  ir::Value offset;
  ir::Value zero;  // an f32, in place of the Quantization's
};

// One way to store a row of weights in blocks of few bits.
struct Quantization {
  // A number that a block holds beside its codes.
  struct Field {
    DType dtype;
    std::function<Place(int group)> place;
  };

  std::string_view name;
  int depth = kPartValues;  // the values in a block
  int group = kPartValues;  // the values that share a Scaling: 16 or 32
  int bytes = 0;            // of a block
  int code_bits = 4;
  Place (*code)(int index) = nullptr;
  bool has_signed_codes = false;          // their level is 128 more
  const ir::ByteTable* levels = nullptr;  // if they are not the codes themselves
  int zero = 0;
  std::vector<Field> block_fields;
  std::vector<Field> group_fields;
  // From the block's fields, followed by the group's.
  Scaling (*scaling)(std::span<const ir::Value> fields) = nullptr;
};

// The types of GGUF files.
std::span<const Quantization> gguf_types();

// What sets the formats "int8" and "int4" apart. Their arrays are kept separately, so their blocks exist only
// on the way to a panel: the codes, then each scale, then each zero point.
struct IntegerGroups {
  int bits = 8;
  int values = kPartValues;  // that share a scale within a block: a power of two from 16 to 256
  DType scale_dtype = DType::kF32;
  std::optional<DType> zero_dtype;  // u8, or that of the scales

  bool operator==(const IntegerGroups&) const = default;
};

const Quantization& quantization_of(const IntegerGroups& groups);
// Nothing for a GGUF type.
std::optional<IntegerGroups> integer_groups_of(const Quantization& quantization);
std::span<const Quantization> integer_quantizations();

}  // namespace shapejit::formats
