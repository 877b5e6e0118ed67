#include "formats/format.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

#include "formats/panel_layout.hpp"
#include "formats/unpacking.hpp"

namespace shapejit::formats {
namespace {

// From the slowest to the fastest. A family's position is part of Format::code.
constexpr std::array kFamilies{
    &kPlain,
    &kBf16Pairs,
    &kByteQuads,
};

constexpr std::uint32_t kCodesOfFamily = 256;  // more than the columns of any panel
constexpr std::uint32_t kFirstCodeOfFilters = 0x4000;
// A quantized format's code goes on with its number, and ends in whether it quantizes activations.
constexpr std::uint32_t kFirstQuantizedCode = 0x8000;

const Quantization* quantization_numbered(std::size_t number) {
  if (number < gguf_types().size()) return &gguf_types()[number];
  number -= gguf_types().size();
  return number < integer_quantizations().size() ? &integer_quantizations()[number] : nullptr;
}

}  // namespace

const Family& fastest_family(DType values, ir::Features features) {
  for (const Family* family : kFamilies | std::views::reverse) {
    if (family->holds(values) && (features.sum_steps & bit_of(family->step)) != 0) return *family;
  }
  return kPlain;
}

std::int64_t Format::column_bytes(std::int64_t k) const {
  return (k + depth() - 1) / depth() * PanelLayout{*quantization}.block_bytes();
}

ir::Unpacking Format::to_values(DType values, ir::Features features) const {
  if (is_quantized()) return unpack_to_values(*quantization, features);
  return {.program = family->unpack(values, features),
          .fields = {{}},
          .panel_columns = panel_columns,
          .part_bytes = panel_columns * size_of(family->block_dtype(values)),
          .part_values = family->depth};
}

ir::Unpacking Format::for_products(ir::Features features) const {
  return (quantizes_activations ? unpack_to_codes : unpack_to_values)(*quantization, features);
}

Dims Format::shape_of_matrices(const Dims& shape, bool sums_last) const {
  if (holds_filters)
    return {std::accumulate(shape.begin() + 1, shape.end(), std::int64_t{1}, std::multiplies()), shape[0]};
  Dims matrices = shape;
  if (sums_last) std::swap(matrices[shape.size() - 2], matrices.back());
  return matrices;
}

Dims Format::padded_shape(const Dims& shape, bool sums_last) const {
  Dims padded = shape_of_matrices(shape, sums_last);
  std::int64_t& k = padded[padded.size() - 2];
  std::int64_t& n = padded.back();
  const auto fill_up = [](std::int64_t& extent, int unit) { extent = (extent + unit - 1) / unit * unit; };
  fill_up(k, depth());
  fill_up(n, std::max(1, panel_columns));
  return padded;
}

Dims Format::unpacked_strides(const Dims& shape, bool sums_last) const {
  Dims strides = padded_shape(shape, sums_last);
  if (holds_filters) return filter_strides(shape, strides.back());
  std::int64_t stride = 1;
  for (std::int64_t& each : strides | std::views::reverse)
    stride *= std::max<std::int64_t>(1, std::exchange(each, stride));
  if (sums_last) std::swap(strides[shape.size() - 2], strides.back());
  return strides;
}

Dims filter_strides(const Dims& shape, std::int64_t row_length) {
  Dims strides = Dims::filled(shape.size(), 1);
  const auto place = [&](std::size_t dim) {
    strides[dim] = row_length;
    row_length *= std::max<std::int64_t>(1, shape[dim]);
  };
  place(shape.size() - 1);
  place(1);
  for (std::size_t dim = shape.size() - 2; dim > 1; --dim) place(dim);
  return strides;
}

std::uint32_t Format::code() const {
  if (holds_filters) return kFirstCodeOfFilters + panel_columns;
  if (is_quantized()) {
    std::uint32_t number = 0;
    while (quantization_numbered(number) != quantization) ++number;
    return kFirstQuantizedCode + 2 * number + (quantizes_activations ? 1 : 0);
  }
  const auto row = static_cast<std::uint32_t>(std::ranges::find(kFamilies, family) - kFamilies.begin());
  return (row * kCodesOfFamily) + panel_columns;
}

std::optional<Format> Format::from_code(std::uint32_t code) {
  if (code >= kFirstQuantizedCode) {
    const Quantization* const found = quantization_numbered((code - kFirstQuantizedCode) / 2);
    return found != nullptr ? std::optional(quantized(*found, code % 2 != 0)) : std::nullopt;
  }
  if (code > kFirstCodeOfFilters && code < kFirstCodeOfFilters + kCodesOfFamily)
    return Format{.panel_columns = static_cast<int>(code - kFirstCodeOfFilters), .holds_filters = true};
  if (code / kCodesOfFamily >= kFamilies.size()) return std::nullopt;
  return Format{kFamilies[code / kCodesOfFamily], static_cast<int>(code % kCodesOfFamily)};
}

}  // namespace shapejit::formats
