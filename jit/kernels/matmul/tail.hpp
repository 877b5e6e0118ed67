#pragma once

#include "kernels/matmul/matmul.hpp"
#include "x86/vectors.hpp"

namespace shapejit::kernels {

// The last vector of an outer-product tile's rows, which the columns may not fill. Where they fill half of
// it or less, several rows share it, side by side: a blend then takes the place of an FMA, and runs beside
// the others.
class Tail {
 public:
  // With `steps_back`, a row's lanes are filled with the columns before its last ones, if the tile has any.
  // B is then loaded without a mask.
  Tail(x86::Vectors vectors, const Tile& tile, int columns, bool steps_back);

  // That share one vector.
  int rows() const { return rows_; }
  // The columns that each row has in it.
  int first_column() const { return first_column_; }
  int count() const { return count_; }
  // Of those, the ones that the vector before it has too.
  int overlap() const { return overlap_; }

  // Repeats those columns of B for each row.
  x86::Vec spread(x86::Vec b) const;
  // Puts a row's element of A beside those of the rows before it.
  x86::Vec join(x86::Vec earlier, x86::Vec a, int row) const;
  // A row's sums, without the first `skipped`, from lane 0 on.
  x86::Vec take_row(x86::Vec sums, int row, int skipped) const;

 private:
  int lanes_each() const { return vectors_.lanes / rows_; }
  int lane_bytes() const { return vectors_.wide ? 8 : 4; }

  x86::Vectors vectors_;
  int rows_;
  int first_column_;
  int count_;
  int overlap_ = 0;
};

}  // namespace shapejit::kernels
