#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/operand.hpp"
#include "x86/offsets.hpp"

namespace shapejit::kernels {

// A place in a block of a kernel's index space, from where its pointers stand.
struct Point {
  std::int16_t item = 0;
  std::int16_t row = 0;
  std::int16_t column = 0;
};

// An operand's strides, in bytes, along the coordinates of a Point.
struct PointStrides {
  Size item;
  Size row;
  Size column;

  bool are_known() const { return item.is_known() && row.is_known() && column.is_known(); }
  Size offset_of(Point point) const {
    return (point.item * item) + (point.row * row) + (point.column * column);
  }
};

// The points that the lanes of one vector stand for.
struct Patch {
  int count = 0;
  std::array<Point, x86::kMaxLanes> points;
  bool is_run = false;  // known to be neighbours in one row

  static Patch along_row(int row, int first_column, int count);

  void push_back(Point point) { points[count++] = point; }
  Patch slice(int first, int length) const;
  x86::Offsets offsets(x86::Listing& code, const PointStrides& strides, const Size& first = 0) const;
  // Leaves out what symbols add.
  x86::Offsets known_offsets(const PointStrides& strides, std::int64_t first) const;
};

// The extents of the points that are computed together.
struct Block {
  int items = 1;
  int rows = 1;
  int columns = 1;

  int points() const { return items * rows * columns; }
  x86::Readable span(const PointStrides& strides, int element_bytes) const;
  // Of `count` points in row-major order, from the `first`. The strides are known.
  std::vector<std::int64_t> offsets(const PointStrides& strides, int first, int count) const;
  // An offset for each cache line's worth of memory that it uses.
  std::vector<Size> lines(const PointStrides& strides) const;
};

// A whole block in row-major order, `points_each` to a vector.
std::vector<Patch> flat_patches(int items, int rows, int columns, int points_each);

// The bytes that a block spans, or none if that is not known before it runs.
x86::Readable block_span(const std::array<std::int64_t, 3>& extents, const PointStrides& strides,
                         int element_bytes);

}  // namespace shapejit::kernels
