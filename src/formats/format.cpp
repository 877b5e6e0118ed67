#include "formats/format.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

namespace shapejit::formats {
namespace {

// From the slowest to the fastest. A family's position is part of Format::code.
constexpr std::array kFamilies{
    &kPlain,
    &kBf16Pairs,
};

constexpr std::uint32_t kCodesOfFamily = 256;  // more than the columns of any panel

}  // namespace

const Family& fastest_family(DType values, ir::Features features) {
  for (const Family* family : kFamilies | std::views::reverse) {
    if (family->holds(values) && (features.sum_steps & bit_of(family->step)) != 0) return *family;
  }
  return kPlain;
}

Dims Format::padded_shape(const Dims& shape, bool sums_last) const {
  Dims padded = shape;
  std::int64_t& k = padded[shape.size() - 2];
  std::int64_t& n = padded.back();
  if (sums_last) std::swap(k, n);
  const auto fill_up = [](std::int64_t& extent, int unit) { extent = (extent + unit - 1) / unit * unit; };
  fill_up(k, family->depth);
  fill_up(n, std::max(1, panel_columns));
  return padded;
}

Dims Format::unpacked_strides(const Dims& shape, bool sums_last) const {
  Dims strides = padded_shape(shape, sums_last);
  std::int64_t stride = 1;
  for (std::int64_t& each : strides | std::views::reverse)
    stride *= std::max<std::int64_t>(1, std::exchange(each, stride));
  if (sums_last) std::swap(strides[shape.size() - 2], strides.back());
  return strides;
}

std::uint32_t Format::code() const {
  const auto row = static_cast<std::uint32_t>(std::ranges::find(kFamilies, family) - kFamilies.begin());
  return (row * kCodesOfFamily) + panel_columns;
}

std::optional<Format> Format::from_code(std::uint32_t code) {
  if (code / kCodesOfFamily >= kFamilies.size()) return std::nullopt;
  return Format{kFamilies[code / kCodesOfFamily], static_cast<int>(code % kCodesOfFamily)};
}

}  // namespace shapejit::formats
