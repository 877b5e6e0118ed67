#include "kernels/patch.hpp"

#include <algorithm>

namespace shapejit::kernels {

Patch Patch::along_row(int row, int first_column, int count) {
  Patch patch{.is_run = true};
  for (int i = 0; i < count; ++i)
    patch.push_back({0, static_cast<std::int16_t>(row), static_cast<std::int16_t>(first_column + i)});
  return patch;
}

Patch Patch::slice(int first, int length) const {
  Patch patch;
  for (int i = first; i < std::min(count, first + length); ++i) patch.push_back(points[i]);
  return patch;
}

x86::Offsets Patch::offsets(x86::Listing& code, const PointStrides& strides, const Size& first) const {
  x86::Offsets offsets = known_offsets(strides, first.constant());
  if (strides.are_known() && first.is_known()) return offsets;
  for (int lane = 0; lane < count; ++lane)
    offsets.indices[lane] = code.index_of(first + strides.offset_of(points[lane]));
  return offsets;
}

x86::Offsets Patch::known_offsets(const PointStrides& strides, std::int64_t first) const {
  const std::int64_t item = strides.item.constant();
  const std::int64_t row = strides.row.constant();
  const std::int64_t column = strides.column.constant();
  x86::Offsets offsets{count};
  std::ranges::transform(std::span(points).first(count), offsets.bytes.begin(), [=](Point point) {
    return first + point.item * item + point.row * row + point.column * column;
  });
  return offsets;
}

x86::Readable Block::span(const PointStrides& strides, int element_bytes) const {
  return block_span({items, rows, columns}, strides, element_bytes);
}

std::vector<std::int64_t> Block::offsets(const PointStrides& strides, int first, int count) const {
  std::vector<std::int64_t> offsets(count);
  for (int point = first; point < first + count; ++point) {
    const int row = point / columns;
    offsets[point - first] = row / rows * strides.item.constant() + row % rows * strides.row.constant() +
                             point % columns * strides.column.constant();
  }
  return offsets;
}

std::vector<Size> Block::lines(const PointStrides& strides) const {
  std::vector<Size> all;
  all.reserve(points());
  for (const Patch& patch : flat_patches(items, rows, columns, x86::kMaxLanes)) {
    for (int lane = 0; lane < patch.count; ++lane) all.push_back(strides.offset_of(patch.points[lane]));
  }
  std::ranges::sort(all);
  std::vector<Size> lines;
  for (const Size& offset : all) {
    if (lines.empty() || (offset - lines.back()).magnitude() >= kLineBytes) lines.push_back(offset);
  }
  return lines;
}

std::vector<Patch> flat_patches(int items, int rows, int columns, int points_each) {
  std::vector<Patch> patches;
  patches.reserve((items * rows * columns + points_each - 1) / points_each);
  for (int item = 0; item < items; ++item) {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        if (patches.empty() || patches.back().count == points_each) patches.emplace_back();
        patches.back().push_back({static_cast<std::int16_t>(item), static_cast<std::int16_t>(row),
                                  static_cast<std::int16_t>(column)});
      }
    }
  }
  return patches;
}

x86::Readable block_span(const std::array<std::int64_t, 3>& extents, const PointStrides& strides,
                         int element_bytes) {
  x86::Readable span{0, element_bytes};
  for (const Size& reach :
       {(extents[0] - 1) * strides.item, (extents[1] - 1) * strides.row, (extents[2] - 1) * strides.column}) {
    if (!reach.is_known()) return {};
    (reach.constant() < 0 ? span.begin : span.end) += reach.constant();
  }
  return span;
}

}  // namespace shapejit::kernels
