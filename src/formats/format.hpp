#pragma once

#include <shapejit/dims.hpp>

#include <cstdint>
#include <optional>

#include "formats/family.hpp"
#include "formats/quantization.hpp"
#include "ir/unpacking.hpp"

namespace shapejit::formats {

// The family that multiplies these values fastest, among those whose step the target has.
const Family& fastest_family(DType values, ir::Features features);

// How a factor holds each of its K by N matrices. The default is an ordinary strided tensor. A weight that
// was packed beforehand is in panels of a few columns, one panel after another. A panel holds a block of each
// of its columns, then the next block of each, and so on. Zeros fill the last panel and the last block.
// A quantized weight is always in panels, and its values are f32.
struct Format {
  const Family* family = &kPlain;
  int panel_columns = 0;
  const Quantization* quantization = nullptr;
  bool quantizes_activations = false;  // products take their other factor in ir::Unpacking::Records
  bool holds_filters = false;          // as one matrix, with a column for each and the rows of filter_strides

  static Format quantized(const Quantization& quantization, bool quantizes_activations) {
    return {&kPlain, kQuantizedPanelColumns, &quantization, quantizes_activations};
  }

  bool is_packed() const { return panel_columns != 0; }
  bool is_quantized() const { return quantization != nullptr; }
  bool holds(DType values) const { return is_quantized() ? values == DType::kF32 : family->holds(values); }
  // The values in a block.
  int depth() const { return is_quantized() ? quantization->depth : family->depth; }
  // Of a quantized column of `k` values.
  std::int64_t column_bytes(std::int64_t k) const;
  // How its panels give back their values, and how a product reads quantized ones.
  ir::Unpacking to_values(DType values, ir::Features features) const;
  ir::Unpacking for_products(ir::Features features) const;

  // A factor of this shape as its batch, then K, then N; and the same for its memory, filling included.
  Dims shape_of_matrices(const Dims& shape, bool sums_last) const;
  Dims padded_shape(const Dims& shape, bool sums_last) const;
  // The strides that the factor has once that memory is unpacked. Each matrix starts where it did before.
  Dims unpacked_strides(const Dims& shape, bool sums_last) const;

  // In 16 bits, for the public interfaces to carry. An ordinary tensor's code is 0.
  std::uint32_t code() const;
  static std::optional<Format> from_code(std::uint32_t code);

  bool operator==(const Format&) const = default;
};

// Of a convolution's filters as the columns of a matrix, whose rows are `row_length` apart. The rows go in
// the order of its sum: by the outer taps, then by channel, and then by the last taps.
Dims filter_strides(const Dims& shape, std::int64_t row_length);

// Of a packed factor with Format::unpacked_strides, even if those of its unit dimensions have been cleared.
inline bool sums_last(const Dims& strides) {
  const bool n_is_second_to_last = strides.end()[-2] == 1;
  const bool k_is_last = strides.back() > 1;
  return n_is_second_to_last || k_is_last;
}

}  // namespace shapejit::formats
