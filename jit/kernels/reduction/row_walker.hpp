#pragma once

#include "kernels/reduction/row_tile.hpp"

namespace shapejit::kernels {

// Takes vectors along one row: whole segments, then whole groups, then the other vectors one by one. That
// order of its terms is the same whether the length is known or is a count.
class RowWalker {
 public:
  RowWalker(const Reduction& kernel, RowCursors& cursors, RowTileWriter& writer)
      : kernel_(kernel), cursors_(cursors), writer_(writer) {}

  // Gives a vector of partial results for each fold.
  RowTile emit_row(const RowStep& step, x86::Vectors vectors);
  // So many columns, which are at most a segment.
  void add_run(RowTile& total, int columns);

 private:
  int pass_columns(const RowTile& tile) const;
  int group_columns(const RowTile& tile) const;

  const Reduction& kernel_;
  int columns_ = kernel_.columns_dim();
  RowCursors& cursors_;
  Nest& nest_ = cursors_.nest();
  RowTileWriter& writer_;
};

}  // namespace shapejit::kernels
