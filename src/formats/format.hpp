#pragma once

#include <shapejit/dims.hpp>

#include <cstdint>
#include <optional>

#include "formats/family.hpp"

namespace shapejit::formats {

// The family that multiplies these values fastest, among those whose step the target has.
const Family& fastest_family(DType values, ir::Features features);

// How a factor holds each of its K by N matrices. The default is an ordinary strided tensor. A weight that
// was packed beforehand is in panels of a few columns, one panel after another. A panel holds a block of each
// of its columns, then the next block of each, and so on. Zeros fill the last panel and the last block.
struct Format {
  const Family* family = &kPlain;
  int panel_columns = 0;

  bool is_packed() const { return panel_columns != 0; }
  // The memory of a factor of this shape, filling included: its batch, then K, then N.
  Dims padded_shape(const Dims& shape, bool sums_last) const;
  // The strides that the factor has once that memory is unpacked. Each matrix starts where it did before.
  Dims unpacked_strides(const Dims& shape, bool sums_last) const;

  // In 16 bits, for the public interfaces to carry. An ordinary tensor's code is 0.
  std::uint32_t code() const;
  static std::optional<Format> from_code(std::uint32_t code);

  bool operator==(const Format&) const = default;
};

}  // namespace shapejit::formats
