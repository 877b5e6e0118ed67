#include "kernels/reduction/row_walker.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <span>

#include "ir/fold.hpp"

namespace shapejit::kernels {
namespace {

// Vectors along a row that are summed by themselves, so that one accumulator keeps up and gathers little
// error.
constexpr int kGroupVectors = 8;
// IR instructions up to which a sweep takes a whole group in straight code.
constexpr std::size_t kStraightGroupInstructions = 8;

// Vectors of narrow terms along a row that are folded before they are widened.
constexpr int kNarrowPassVectors = 16;

bool sums_floats(const RowStep& step) {
  for (std::size_t i = 0; i < step.folds.size(); ++i) {
    if (ir::depends_on_order(step.folds[i], step.fold_type(i))) return true;
  }
  return false;
}

// What `add` folds starts from nothing, and then joins the total.
void fold_apart(RowTile& total, bool loops, const std::function<void(RowTile&)>& add) {
  RowTile part = total;
  part.loops = loops;
  start_partials(part);
  add(part);
  for (std::size_t i = 0; i < part.partial.size(); ++i) total.fold(i).join(total.partial[i], part.partial[i]);
}

}  // namespace

RowTile RowWalker::emit_row(const RowStep& step, x86::Vectors vectors) {
  RowTile row = writer_.start_tile({step, vectors, true, 1, 1, true});
  const int lanes = row.fold_vectors().lanes;
  const int group = group_columns(row);
  const int shrink = writer_.narrow() ? 4 : 2;  // so that the second part is one vector of narrow terms
  const auto part = [&](int divisor) { return std::max(pass_columns(row) / divisor, lanes); };
  const std::array steps{step.folds.empty() ? group : kernel_.segment, group, part(shrink),
                         part(shrink * shrink), lanes};
  const int tail = kernel_.column_tail % lanes;
  const Size& extent = kernel_.extents[columns_];
  const bool is_one_run = columns_ == Reduction::kRows + 1;

  const auto add_columns = [&](int columns) {
    if (step.folds.empty() || (is_one_run && columns < kernel_.segment)) return add_run(row, columns);
    writer_.unless_decided(row, [&] {
      fold_apart(row, true, [&](RowTile& segment) {
        if (extent.is_known() || columns == kernel_.segment) return add_run(segment, columns);
        nest_.walk_remaining(
            columns_, std::span(steps).subspan(1), [&](int rest) { add_run(segment, rest); }, tail);
      });
    });
  };
  writer_.start_row(row);
  // In a row of several runs, what whole segments leave of each run is one more segment.
  const bool folds_rest_apart = !is_one_run && !step.folds.empty();
  cursors_.for_each_run([&] {
    if (folds_rest_apart) return nest_.walk(columns_, extent, {kernel_.segment}, add_columns, 1);
    nest_.walk(columns_, extent, steps, add_columns, tail);
  });
  return row;
}

void RowWalker::add_run(RowTile& total, int columns) {
  const auto walk = [&](const RowTile& tile, int extent, int step, const Nest::Body& body) {
    tile.loops ? nest_.walk(columns_, extent, {step}, body)
               : nest_.walk_unrolled(columns_, extent, step, body);
  };
  const int pass = pass_columns(total);
  const auto add_passes = [&](RowTile& tile, int extent) {
    walk(tile, extent, pass, [&](int size) { writer_.emit_columns(tile, size); });
  };
  if (!sums_floats(total.step)) return add_passes(total, columns);
  const int group = group_columns(total);
  walk(total, columns, group, [&](int size) {
    if (size < group) return add_passes(total, size);
    fold_apart(total, total.loops && pass < group, [&](RowTile& part) { add_passes(part, size); });
  });
}

// The columns along a row that one pass of a loop takes, and that a group has.
int RowWalker::pass_columns(const RowTile& tile) const {
  if (const std::optional<NarrowFold>& narrow = writer_.narrow()) return kNarrowPassVectors * narrow->lanes();
  const bool is_light = tile.step.program.instructions.size() <= kStraightGroupInstructions;
  return is_light && sums_floats(tile.step) ? group_columns(tile) : tile.step.unroll * tile.vectors.lanes;
}

int RowWalker::group_columns(const RowTile& tile) const {
  return sums_floats(tile.step) ? kGroupVectors * tile.fold_vectors().lanes : pass_columns(tile);
}

}  // namespace shapejit::kernels
