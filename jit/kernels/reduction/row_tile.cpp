#include "kernels/reduction/row_tile.hpp"

#include <algorithm>
#include <iterator>

#include "ir/fold.hpp"
#include "ir/scan.hpp"
#include "x86/operations.hpp"

namespace shapejit::kernels {
namespace {

bool varies_in_a_row(const Operand& operand) {
  return std::any_of(operand.strides.begin() + Reduction::kRows + 1, operand.strides.end(),
                     [](const Size& stride) { return stride != 0; });
}

// For the copies of the tile's program that start at patch number `first`.
x86::Emitter::Scanner scanner_of(const RowTile& tile, std::span<const Patch> patches, int first) {
  return [&tile, patches, first](ir::ValueId id, int copy, x86::Vec terms) {
    const std::vector<ir::ValueId> ids = ir::scans_in(tile.step.program);
    const auto index = std::ranges::find(ids, id) - ids.begin();
    const x86::Scan& scan = tile.scans[(index * tile.chains) + ((first + copy) % tile.chains)];
    return tile.along ? scan.along(terms, patches[first + copy].count) : scan.across(terms);
  };
}

// `terms` belong to some of the patches of so many columns. It overwrites them.
void fold_terms(RowTile& tile, std::size_t fold, int columns, int first_patch, std::span<x86::Vec> terms) {
  if (tile.along) {
    const int lanes = tile.vectors.lanes;
    const int count = std::min(columns - first_patch * lanes, static_cast<int>(terms.size()) * lanes);
    return tile.fold(fold).add_columns(tile.partial[fold], terms, count);
  }
  for (int patch = first_patch; const x86::Vec term : terms)
    tile.fold(fold).add(tile.partial[fold * tile.chains + patch++ % tile.chains], term);
}

}  // namespace

x86::Fold fold_of(const RowStep& step, x86::Vectors vectors, std::size_t index) {
  return RowFold(step, index, vectors, false).totals();
}

x86::Vec as_if_looped(const RowStep& step, std::size_t index, x86::Vectors vectors, x86::Vec total) {
  const x86::Fold fold = fold_of(step, vectors, index);
  const bool may_be_minus_zero = step.folds[index] == ir::Op::kAdd && ir::is_float(fold.type);
  return may_be_minus_zero ? fold(total, fold.identity()) : total;
}

Patch down_column(int first_row, int rows, int column) {
  Patch patch;
  for (int row = first_row; row < first_row + rows; ++row)
    patch.push_back({.row = static_cast<std::int16_t>(row), .column = static_cast<std::int16_t>(column)});
  return patch;
}

std::vector<Patch> patches_of(const RowTile& tile, int columns) {
  const int lanes = tile.vectors.lanes;
  if (tile.along) return flat_patches(1, 1, columns, lanes);
  std::vector<Patch> patches;
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < tile.rows; row += lanes)
      patches.push_back(down_column(row, std::min(lanes, tile.rows - row), column));
  }
  return patches;
}

void start_partials(RowTile& tile) {
  tile.partial.assign(tile.step.folds.size() * tile.chains, {});
  for (std::size_t i = 0; i < tile.partial.size() && tile.loops; ++i)
    tile.partial[i] = tile.fold(i / tile.chains).totals().accumulator();
}

RowTileWriter::RowTileWriter(const Reduction& kernel, x86::Emitter& emitter, RowCursors& cursors)
    : kernel_(kernel), emitter_(emitter), cursors_(cursors) {
  if (std::ranges::any_of(kernel.steps, &RowStep::checks)) in_doubt_ = code_.local();
}

void RowTileWriter::start_block() {
  if (in_doubt_.id >= 0) code_.clear(in_doubt_);
}

void RowTileWriter::start_step(const RowStep& step) {
  narrow_ = NarrowFold::of(
      kernel_, step, kernel_.walk == Reduction::Walk::kAlong ? kernel_.columns_dim() : Reduction::kRows);
}

void RowTileWriter::start_row(const RowTile& row) {
  if (!may_be_decided(row)) return;
  if (decided_.id < 0) decided_ = code_.local();
  code_.clear(decided_);
}

PointStrides RowTileWriter::strides_of(int operand) const {
  const auto& strides = kernel_.operands[operand].strides;
  return {.row = strides[Reduction::kRows], .column = strides[kernel_.columns_dim()]};
}

RowTile RowTileWriter::start_tile(RowTile tile) {
  const std::vector<Patch> patches = patches_of(tile, 1);
  x86::Loader loader(tile.vectors);
  tile.held.resize(tile.step.program.inputs.size() * tile.chains);
  for (std::size_t i = 0; i < tile.held.size() && tile.step.sweeps; ++i) {
    if (tile.step.program.gathers_from(i / tile.chains)) continue;
    const int operand = tile.step.operands[i / tile.chains];
    if (varies_in_a_row(kernel_.operands[operand])) continue;
    const std::size_t chain = i % tile.chains;
    const bool is_shared = chain > 0 && strides_of(operand).row == 0;
    tile.held[i] = is_shared ? tile.held[i - 1] : broadcast_or_load(loader, operand, patches[chain]);
  }
  start_partials(tile);
  tile.scans = scans_of(tile.step, tile.vectors, patches, !tile.along && kernel_.segment > 0);
  return tile;
}

std::vector<x86::Scan> RowTileWriter::scans_of(const RowStep& step, x86::Vectors vectors,
                                               std::span<const Patch> patches, bool go_on) const {
  std::vector<x86::Scan> scans;
  x86::Loader loader(vectors);
  for (std::size_t i = 0; const ir::ValueId id : ir::scans_in(step.program)) {
    for (const Patch& patch : patches)
      scans.emplace_back(vectors, step.program, id,
                         go_on ? load(loader, step.carries[i], patch) : x86::Vec());
    ++i;
  }
  return scans;
}

void RowTileWriter::store_carries(const RowTile& tile) const {
  const std::vector<Patch> patches = patches_of(tile, 1);
  for (std::size_t i = 0; i < tile.step.carries.size() * tile.chains; ++i)
    store(tile.vectors, tile.step.carries[i / tile.chains], patches[i % tile.chains], tile.scans[i].carry());
}

x86::Vec RowTileWriter::broadcast_or_load(x86::Loader& loader, int operand, const Patch& patch) const {
  return patch.count == 1 || strides_of(operand).row == 0
             ? loader.broadcast(kernel_.operands[operand].dtype,
                                patch.offsets(code_, strides_of(operand)).address_of(0, cursors_.at(operand)))
             : load(loader, operand, patch);
}

x86::Vec RowTileWriter::load(x86::Loader& loader, int operand, const Patch& patch,
                             x86::Readable readable) const {
  return loader.gather(kernel_.operands[operand].dtype, cursors_.at(operand),
                       patch.offsets(code_, strides_of(operand)), readable);
}

void RowTileWriter::store(x86::Vectors vectors, int operand, const Patch& patch, x86::Vec value) const {
  x86::scatter(vectors, kernel_.operands[operand].dtype, cursors_.at(operand),
               patch.offsets(code_, strides_of(operand)), value);
}

x86::Address RowTileWriter::address_of(int operand, int row, int column) const {
  return down_column(row, 1, column).offsets(code_, strides_of(operand)).address_of(0, cursors_.at(operand));
}

// One for each of the step's operands, or none if the tile is not a whole vector of short rows.
std::vector<ShortRows> RowTileWriter::short_rows_of(const RowTile& tile, int columns) const {
  std::vector<ShortRows> rows;
  if (!kernel_.unrolls_columns || tile.rows != tile.vectors.lanes) return rows;
  for (const int operand : tile.step.operands)
    rows.emplace_back(tile.vectors, kernel_.operands[operand].dtype, cursors_.at(operand),
                      strides_of(operand), columns);
  return rows;
}

x86::Emitter::Locator RowTileWriter::locator(const RowStep& step, std::span<const Patch> patches) const {
  if (!step.program.gathers()) return {};
  return [this, &step, patches](int input, int copy) -> x86::Place {
    const int operand = step.operands[input];
    return {cursors_.at(operand), patches[copy].offsets(code_, strides_of(operand))};
  };
}

bool RowTileWriter::may_be_decided(const RowTile& row) const {
  return row.loops && narrow_ && narrow_->deciding_term();
}

void RowTileWriter::unless_decided(const RowTile& row, const std::function<void()>& body) {
  if (!may_be_decided(row)) return body();
  code_.if_zero(decided_, body);
}

// At least a vector of columns along a row. The last vector may overlap the one before it.
void RowTileWriter::add_narrow_columns(RowTile& row, const NarrowFold& narrow, int columns) {
  unless_decided(row, [&] {
    const x86::Vec terms =
        narrow.fold(code_, static_cast<int>(divide_up(columns, narrow.lanes())), [&](int input, int vector) {
          return address_of(row.step.operands[input], 0,
                            std::min(vector * narrow.lanes(), columns - narrow.lanes()));
        });
    const x86::Vec words = narrow.fold_to_words(row.vectors, terms);
    row.fold(0).join(row.partial[0], words);
    if (!may_be_decided(row)) return;
    const x86::Vec deciding = row.vectors.constant(ir::Type::kI32, narrow.deciding_term().value_or(0));
    code_.note_lanes(decided_, x86::compare(row.vectors, ir::Op::kEqual, ir::Type::kI32, words, deciding),
                     row.vectors.lanes);
  });
}

// Whole vectors of rows.
RowTile RowTileWriter::fold_narrow_rows(const RowStep& step, x86::Vectors vectors, const NarrowFold& narrow,
                                        int rows, int columns) {
  RowTile tile{step, vectors, false, rows, rows / vectors.lanes, false};
  for (int row = 0; row < rows; row += narrow.lanes()) {
    const x86::Vec terms = narrow.fold(
        code_, columns, [&](int input, int column) { return address_of(step.operands[input], row, column); });
    std::ranges::copy(narrow.widen(vectors, terms), std::back_inserter(tile.partial));
  }
  return tile;
}

RowTile RowTileWriter::emit_across(const RowStep& step, x86::Vectors vectors, int rows, int columns) {
  if (narrow_ && rows % narrow_->lanes() == 0)
    return fold_narrow_rows(step, vectors, *narrow_, rows, columns);
  const int stride = kernel_.unrolls_columns ? columns : 1;
  const auto chains = static_cast<int>(divide_up(rows, vectors.lanes));
  RowTile tile = start_tile({step, vectors, false, rows, chains, columns > stride});
  cursors_.nest().walk(kernel_.columns_dim(), columns, {stride}, [&](int size) { emit_columns(tile, size); });
  for (std::size_t i = 0; i < tile.partial.size() && !tile.loops && kernel_.segment == 0; ++i)
    tile.partial[i] = as_if_looped(step, i / chains, vectors, tile.partial[i]);
  return tile;
}

void RowTileWriter::emit_columns(RowTile& tile, int columns) {
  const RowStep& step = tile.step;
  prefetch_columns(step, columns);
  if (tile.along && narrow_ && columns >= narrow_->lanes())
    return add_narrow_columns(tile, *narrow_, columns);
  Pass pass{columns, patches_of(tile, columns), x86::Loader(tile.vectors), short_rows_of(tile, columns)};
  const auto count = static_cast<int>(pass.patches.size());
  for (int first = 0; first < count; first += step.unroll) {
    const int copies = std::min(step.unroll, count - first);
    if (!tile.scans.empty()) emitter_.scan_with(scanner_of(tile, pass.patches, first));
    std::vector<x86::Vec> results = emitter_.emit(
        tile.vectors, step.program, copies,
        [&](int input, int copy) { return input_of(tile, pass, input, first + copy); },
        locator(step, std::span(pass.patches).subspan(first)));
    for (int copy = 0; copy < copies && step.checks; ++copy)
      note_doubts(tile.vectors, results[step.stored_outputs() * copies + copy],
                  pass.patches[first + copy].count);
    for (std::size_t output = 0; output < step.stored_outputs(); ++output) {
      const std::span values = std::span(results).subspan(output * copies, copies);
      if (output < step.folds.size()) {
        fold_terms(tile, output, columns, first, values);
      } else {
        store_output(tile, pass, output, first, values);
      }
    }
  }
}

void RowTileWriter::prefetch_columns(const RowStep& step, int columns) {
  for (const int operand : step.prefetches) {
    for (std::int64_t byte = 0; byte < columns * strides_of(operand).column.constant(); byte += kLineBytes)
      code_.prefetch(cursors_.at(operand) + byte);
  }
}

x86::Vec RowTileWriter::input_of(const RowTile& tile, Pass& pass, int input, int patch) const {
  const x86::Vec held = tile.held[input * tile.chains + patch % tile.chains];
  if (held.valid()) return held;
  if (!pass.short_rows.empty() && pass.short_rows[input].are_worth_it())
    return pass.short_rows[input].column(patch);
  const int operand = tile.step.operands[input];
  const auto load_patch = [&] {
    return load(pass.loader, operand, pass.patches[patch],
                block_span({1, tile.rows, pass.columns}, strides_of(operand),
                           size_of(kernel_.operands[operand].dtype)));
  };
  return tile.common != nullptr && strides_of(operand).row == 0 ? tile.common->next(load_patch)
                                                                : load_patch();
}

void RowTileWriter::store_output(const RowTile& tile, Pass& pass, std::size_t output, int first_patch,
                                 std::span<const x86::Vec> values) const {
  const std::size_t index = tile.step.program.inputs.size() + output;
  const bool is_dense = !pass.short_rows.empty() && pass.short_rows[index].are_dense();
  for (int patch = first_patch; const x86::Vec value : values) {
    if (is_dense) {
      pass.short_rows[index].write_next_column(value);
    } else {
      store(tile.vectors, tile.step.output(output), pass.patches[patch++], value);
    }
  }
}

void RowTileWriter::note_doubts(x86::Vectors vectors, x86::Vec mask, int rows) {
  code_.note_lanes(in_doubt_, mask, vectors.wide && !code_.avx512() ? 2 * rows : rows);
}

}  // namespace shapejit::kernels
