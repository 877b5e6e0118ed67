#include "kernels/patch.hpp"

#include <algorithm>

#include "kernels/operand.hpp"

#include "x86/any_length.hpp"

namespace shapejit::kernels {

Patch Patch::along_row(int row, int first_column, int count) {
  Patch patch;
  for (int i = 0; i < count; ++i)
    patch.push_back({0, static_cast<std::int16_t>(row), static_cast<std::int16_t>(first_column + i)});
  return patch;
}

Patch Patch::slice(int first, int length) const {
  Patch patch;
  for (int i = first; i < std::min(count, first + length); ++i) patch.push_back(points[i]);
  return patch;
}

x86::Offsets Patch::offsets(const PointStrides& strides, std::int64_t first) const {
  x86::Offsets offsets;
  for (const Point& point : std::span(points.data(), count)) {
    offsets.push_back(first + point.item * strides.item + point.row * strides.row +
                      point.column * strides.column);
  }
  return offsets;
}

x86::Readable Block::span(const PointStrides& strides, int element_bytes) const {
  return block_span({items, rows, columns}, strides, element_bytes);
}

std::vector<std::int64_t> Block::offsets(const PointStrides& strides, int first, int count) const {
  std::vector<std::int64_t> offsets(count);
  for (int point = first; point < first + count; ++point) {
    const int row = point / columns;
    offsets[point - first] =
        row / rows * strides.item + row % rows * strides.row + point % columns * strides.column;
  }
  return offsets;
}

std::vector<std::int64_t> Block::lines(const PointStrides& strides) const {
  std::vector<std::int64_t> all = offsets(strides, 0, points());
  std::ranges::sort(all);
  std::vector<std::int64_t> lines;
  for (const std::int64_t offset : all) {
    if (lines.empty() || offset >= lines.back() + kLineBytes) lines.push_back(offset);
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
  for (const std::int64_t reach :
       {(extents[0] - 1) * strides.item, (extents[1] - 1) * strides.row, (extents[2] - 1) * strides.column}) {
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return x86::may_span_any_length(span.end - span.begin) ? x86::Readable{} : span;
}

}  // namespace shapejit::kernels
