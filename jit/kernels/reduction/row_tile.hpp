#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/patch.hpp"
#include "kernels/reduction/cursors.hpp"
#include "kernels/reduction/fold.hpp"
#include "kernels/reduction/narrow_fold.hpp"
#include "kernels/reduction/reduction.hpp"
#include "kernels/reduction/short_rows.hpp"
#include "x86/emitter.hpp"
#include "x86/folds.hpp"
#include "x86/memory.hpp"
#include "x86/scans.hpp"

namespace shapejit::kernels {

// Along rows, partial results are whole vectors, even where the program makes their terms by halves.
inline x86::Vectors vectors_along(const RowStep& step, x86::Vectors of_program) {
  return step.folds_halves() ? x86::Vectors::full_width(of_program.code, false) : of_program;
}

// Unrolled rows load in the same sequence, so the first loads for all what does not move from row to row.
struct CommonLoads {
  std::vector<x86::Vec> loaded;
  std::size_t taken = 0;  // by the row in hand

  x86::Vec next(const std::function<x86::Vec()>& load) {
    if (taken == loaded.size()) loaded.push_back(load());
    return loaded[taken++];
  }
};

// The state of one step over some rows and columns.
struct RowTile {
  const RowStep& step;
  x86::Vectors vectors;
  bool along;
  int rows;
  int chains;                     // the partial results of each fold: one along a row
  bool loops;                     // so those are accumulators
  std::vector<x86::Vec> partial;  // [fold * chains + chain]
  std::vector<x86::Vec> held;     // [input * chains + chain], of the inputs that are one value in a row
  std::vector<x86::Scan> scans;   // [scan * chains + chain]
  CommonLoads* common = nullptr;

  x86::Vectors fold_vectors() const { return along ? vectors_along(step, vectors) : vectors; }
  RowFold fold(std::size_t index) const { return {step, index, fold_vectors(), loops}; }
};

// What joins the totals of a sweep's fold.
x86::Fold fold_of(const RowStep& step, x86::Vectors vectors, std::size_t index);
// A loop's sum starts from 0, so that it is never -0. This makes a total of straight code agree.
x86::Vec as_if_looped(const RowStep& step, std::size_t index, x86::Vectors vectors, x86::Vec total);
Patch down_column(int first_row, int rows, int column);
// Patch i belongs to chain i modulo their number.
std::vector<Patch> patches_of(const RowTile& tile, int columns);
void start_partials(RowTile& tile);

// Writes a step's code for one tile, from where the cursors stand: its loads, program, folds and stores.
class RowTileWriter {
 public:
  RowTileWriter(const Reduction& kernel, x86::Emitter& emitter, RowCursors& cursors);

  void start_block();
  // Positive once a row of the block is in doubt.
  x86::Gpr in_doubt() const { return in_doubt_; }
  void start_step(const RowStep& step);
  // Of the step in hand.
  const std::optional<NarrowFold>& narrow() const { return narrow_; }

  // Loads what the tile holds, and starts its folds and scans.
  RowTile start_tile(RowTile tile);
  void emit_columns(RowTile& tile, int columns);
  // A whole tile with a row in each lane, as straight code or as one loop over the columns.
  RowTile emit_across(const RowStep& step, x86::Vectors vectors, int rows, int columns);

  // Whether any or all of a row's bools are set is known at the first exception, and the rest need not be
  // read.
  void start_row(const RowTile& row);
  void unless_decided(const RowTile& row, const std::function<void()>& body);

  // Each goes on from its carry in memory, or starts a row.
  std::vector<x86::Scan> scans_of(const RowStep& step, x86::Vectors vectors, std::span<const Patch> patches,
                                  bool go_on) const;
  void store_carries(const RowTile& tile) const;
  x86::Vec load(x86::Loader& loader, int operand, const Patch& patch, x86::Readable readable = {}) const;
  void store(x86::Vectors vectors, int operand, const Patch& patch, x86::Vec value) const;

 private:
  // The columns that one stretch of straight code takes.
  struct Pass {
    int columns;
    std::vector<Patch> patches;
    x86::Loader loader;
    std::vector<ShortRows> short_rows;
  };

  PointStrides strides_of(int operand) const;
  x86::Address address_of(int operand, int row, int column) const;
  x86::Vec broadcast_or_load(x86::Loader& loader, int operand, const Patch& patch) const;
  std::vector<ShortRows> short_rows_of(const RowTile& tile, int columns) const;
  x86::Emitter::Locator locator(const RowStep& step, std::span<const Patch> patches) const;
  void prefetch_columns(const RowStep& step, int columns);
  x86::Vec input_of(const RowTile& tile, Pass& pass, int input, int patch) const;
  void store_output(const RowTile& tile, Pass& pass, std::size_t output, int first_patch,
                    std::span<const x86::Vec> values) const;
  void note_doubts(x86::Vectors vectors, x86::Vec mask, int rows);

  bool may_be_decided(const RowTile& row) const;
  void add_narrow_columns(RowTile& row, const NarrowFold& narrow, int columns);
  RowTile fold_narrow_rows(const RowStep& step, x86::Vectors vectors, const NarrowFold& narrow, int rows,
                           int columns);

  const Reduction& kernel_;
  x86::Emitter& emitter_;
  x86::Listing& code_ = emitter_.code();
  RowCursors& cursors_;
  x86::Gpr in_doubt_;
  std::optional<NarrowFold> narrow_;
  x86::Gpr decided_;  // positive once the row in hand is
};

}  // namespace shapejit::kernels
