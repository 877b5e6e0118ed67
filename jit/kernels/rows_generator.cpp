#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "kernels/patch.hpp"
#include "kernels/row_cursors.hpp"
#include "kernels/rows.hpp"
#include "x86/emitter.hpp"
#include "x86/folds.hpp"
#include "x86/memory.hpp"

namespace shapejit::kernels {
namespace {

class RowsGenerator {
 public:
  explicit RowsGenerator(const Rows& kernel)
      : kernel_(kernel),
        columns_(static_cast<int>(kernel.extents.size()) - 1),
        emitter_(kernel.target, kernel.length_slot),
        code_(emitter_.code()),
        cursors_(code_, kernel),
        nest_(cursors_.nest()) {}

  MachineCode generate() {
    cursors_.for_each_block([&] {
      for (const RowStep& step : kernel_.steps) emit_step(step);
    });
    return emitter_.finish();
  }

 private:
  // The state of one step over some rows and columns.
  struct Tile {
    const RowStep& step;
    x86::Vectors vectors;
    bool along;
    int rows;
    int chains;                     // the partial results of each fold: one along a row
    bool loops;                     // so those are accumulators
    std::vector<x86::Vec> partial;  // [fold * chains + chain]
    std::vector<x86::Vec> held;     // [input * chains + chain], of the inputs that are one value in a row

    x86::Fold fold(std::size_t index) const { return fold_of(step, vectors, index); }
  };

  static x86::Fold fold_of(const RowStep& step, x86::Vectors vectors, std::size_t index) {
    return {vectors, step.folds[index], ir::compute_type(step.program.outputs[index].dtype)};
  }

  PointStrides strides_of(int operand) const {
    const auto& strides = kernel_.operands[operand].strides;
    return {.row = strides[Rows::kRows], .column = strides[columns_]};
  }

  void emit_step(const RowStep& step) {
    const x86::Vectors vectors = x86::Vectors::full_width(code_, step.program.is_wide());
    if (step.sweeps && kernel_.walk == Rows::Walk::kAlong) return sweep_along(step, vectors);
    cursors_.with_operands(step.operands, [&] {
      if (step.sweeps) return sweep_across(step, vectors);
      walk_rows(vectors, 1, [&](int rows) { emit_across(step, narrowed(vectors, rows), rows, 1); });
    });
  }

  // Narrow vectors divide and take roots sooner.
  static x86::Vectors narrowed(x86::Vectors vectors, int rows) {
    vectors.lanes =
        std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(rows))), 4, vectors.lanes);
    return vectors;
  }

  // With a row in each lane. Along long rows, a block may be any few of them.
  void walk_rows(x86::Vectors vectors, int unroll, const Nest::Body& body) {
    const std::int64_t rows = kernel_.extents[Rows::kRows];
    if (kernel_.walk == Rows::Walk::kAlong) return nest_.walk(Rows::kRows, rows, {vectors.lanes, 4, 1}, body);
    nest_.walk(Rows::kRows, rows, {unroll * vectors.lanes, vectors.lanes}, body,
               kernel_.row_tail % vectors.lanes);
  }

  // The dimensions of a row, from `dim` to the one before the columns.
  void walk_to_columns(int dim, const std::function<void()>& body) {
    if (dim == columns_) return body();
    nest_.walk(dim, kernel_.extents[dim], {1}, [&](int) { walk_to_columns(dim + 1, body); });
  }

  void sweep_along(const RowStep& step, x86::Vectors vectors) {
    const auto first_total = step.operands.begin() + std::ssize(step.program.inputs);
    std::vector<int> totals(first_total, first_total + std::ssize(step.folds));
    std::vector<int> operands(step.operands.begin(), first_total);
    operands.insert(operands.end(), first_total + std::ssize(step.folds), step.operands.end());
    operands.insert(operands.end(), step.prefetches.begin(), step.prefetches.end());
    if (!totals.empty()) operands.push_back(totals.emplace_back(cursors_.lane_totals()));
    cursors_.with_operands(operands, [&] {
      nest_.walk(Rows::kRows, kernel_.extents[Rows::kRows], {1}, [&](int) {
        const Tile row = emit_row(step, vectors);
        for (std::size_t i = 0; i < step.folds.size(); ++i)
          code_.store(x86::Mnemonic::vmovups_store, cursors_.lane_total(i), row.partial[i]);
      });
    });
    if (totals.empty()) return;
    cursors_.with_operands(
        totals, [&] { walk_rows(vectors, 1, [&](int rows) { fold_lanes(step, vectors, rows); }); });
  }

  // Whole segments, then groups of vectors of halving sizes, then the tail. The order is the same whether the
  // length is known or is a count.
  Tile emit_row(const RowStep& step, x86::Vectors vectors) {
    const std::int64_t extent = kernel_.extents[columns_];
    const int lanes = vectors.lanes;
    const int stride = step.unroll * lanes;
    const bool is_one_run = columns_ == Rows::kRows + 1;
    Tile row = start_tile({step, vectors, true, 1, 1, true});
    const auto add_run = [&](Tile& tile, int columns) {
      nest_.walk(columns_, columns, {stride}, [&](int size) { emit_columns(tile, size); });
    };
    const auto add_columns = [&](int columns) {
      if (step.folds.empty() || (is_one_run && columns < kernel_.segment)) return add_run(row, columns);
      Tile segment = start_tile({step, vectors, true, 1, 1, true});
      add_run(segment, columns);
      for (std::size_t i = 0; i < step.folds.size(); ++i) accumulate(row, i, 0, segment.partial[i]);
    };
    const auto part = [&](int divisor) { return std::max(stride / divisor, lanes); };
    walk_to_columns(Rows::kRows + 1, [&] {
      nest_.walk(columns_, extent,
                 {step.folds.empty() ? stride : kernel_.segment, stride, part(2), part(4), lanes},
                 add_columns, kernel_.column_tail % lanes);
    });
    return row;
  }

  // Folds the lanes of several rows at once, for about two shuffles each.
  void fold_lanes(const RowStep& step, x86::Vectors vectors, int rows) {
    for (std::size_t i = 0; i < step.folds.size(); ++i) {
      const x86::Fold fold = fold_of(step, vectors, i);
      std::vector<x86::Vec> totals(rows);
      for (int row = 0; row < rows; ++row)
        totals[row] =
            code_.load(vectors.bytes(fold.type), x86::Mnemonic::vmovups, cursors_.lane_total(i, row));
      store(vectors, step.output(i), across(0, rows, 0), fold.lanes(totals));
    }
  }

  void sweep_across(const RowStep& step, x86::Vectors vectors) {
    if (kernel_.segment > 0 && !step.folds.empty()) {
      walk_rows(vectors, 1, [&](int rows) {
        for (std::size_t i = 0; i < step.folds.size(); ++i)
          store(vectors, step.output(i), across(0, rows, 0), fold_of(step, vectors, i).identity());
      });
    }
    const std::int64_t extent = kernel_.extents[columns_];
    const auto add_columns = [&](int columns) {
      walk_rows(vectors, kernel_.unrolls_columns ? 1 : step.unroll,
                [&](int rows) { add_to_totals(emit_across(step, vectors, rows, columns)); });
    };
    walk_to_columns(Rows::kRows + 1, [&] {
      nest_.walk(columns_, extent, {kernel_.segment > 0 ? kernel_.segment : static_cast<int>(extent)},
                 add_columns, kernel_.column_tail);
    });
  }

  void add_to_totals(const Tile& tile) {
    const std::vector<Patch> patches = patches_of(tile, 1);
    x86::Loader loader(tile.vectors);
    for (std::size_t i = 0; i < tile.step.folds.size(); ++i) {
      const int operand = tile.step.output(i);
      for (int chain = 0; chain < tile.chains; ++chain) {
        x86::Vec total = tile.partial[i * tile.chains + chain];
        if (kernel_.segment > 0) total = tile.fold(i)(total, load(loader, operand, patches[chain]));
        store(tile.vectors, operand, patches[chain], total);
      }
    }
  }

  static Patch across(int first_row, int rows, int column) {
    Patch patch;
    for (int row = first_row; row < first_row + rows; ++row)
      patch.push_back({.row = static_cast<std::int16_t>(row), .column = static_cast<std::int16_t>(column)});
    return patch;
  }

  // Patch i belongs to chain i modulo their number.
  static std::vector<Patch> patches_of(const Tile& tile, int columns) {
    const int lanes = tile.vectors.lanes;
    if (tile.along) return flat_patches(1, 1, columns, lanes);
    std::vector<Patch> patches;
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < tile.rows; row += lanes)
        patches.push_back(across(row, std::min(lanes, tile.rows - row), column));
    }
    return patches;
  }

  x86::Vec load(x86::Loader& loader, int operand, const Patch& patch, x86::Readable readable = {}) const {
    return loader.gather(kernel_.operands[operand].dtype, cursors_.at(operand),
                         patch.offsets(strides_of(operand)), readable);
  }

  void store(x86::Vectors vectors, int operand, const Patch& patch, x86::Vec value) const {
    x86::scatter(vectors, kernel_.operands[operand].dtype, cursors_.at(operand),
                 patch.offsets(strides_of(operand)), value);
  }

  // So many rows and columns, as straight code or as one loop over the columns.
  Tile emit_across(const RowStep& step, x86::Vectors vectors, int rows, int columns) {
    const int stride = kernel_.unrolls_columns ? columns : 1;
    const auto chains = static_cast<int>(divide_up(rows, vectors.lanes));
    Tile tile = start_tile({step, vectors, false, rows, chains, columns > stride});
    nest_.walk(columns_, columns, {stride}, [&](int size) { emit_columns(tile, size); });
    return tile;
  }

  Tile start_tile(Tile tile) {
    const std::vector<Patch> patches = patches_of(tile, 1);
    x86::Loader loader(tile.vectors);
    tile.held.resize(tile.step.program.inputs.size() * tile.chains);
    for (std::size_t i = 0; i < tile.held.size() && tile.step.sweeps; ++i) {
      const int operand = tile.step.operands[i / tile.chains];
      const auto& strides = kernel_.operands[operand].strides;
      if (std::any_of(strides.begin() + Rows::kRows + 1, strides.end(), std::identity())) continue;
      const std::size_t chain = i % tile.chains;
      const bool is_shared = chain > 0 && strides[Rows::kRows] == 0;
      tile.held[i] = is_shared ? tile.held[i - 1] : broadcast_or_load(loader, operand, patches[chain]);
    }
    tile.partial.resize(tile.step.folds.size() * tile.chains);
    for (std::size_t i = 0; i < tile.partial.size() && tile.loops; ++i)
      tile.partial[i] = tile.fold(i / tile.chains).accumulator();
    return tile;
  }

  x86::Vec broadcast_or_load(x86::Loader& loader, int operand, const Patch& patch) const {
    return patch.count == 1 || strides_of(operand).row == 0
               ? loader.broadcast(kernel_.operands[operand].dtype,
                                  cursors_.at(operand) + patch.offsets(strides_of(operand))[0])
               : load(loader, operand, patch);
  }

  void emit_columns(Tile& tile, int columns) {
    const RowStep& step = tile.step;
    const std::vector<Patch> patches = patches_of(tile, columns);
    for (const int operand : step.prefetches) {
      for (std::int64_t byte = 0; byte < columns * strides_of(operand).column; byte += kLineBytes)
        code_.append({.mnemonic = x86::Mnemonic::prefetcht0, .address = cursors_.at(operand) + byte});
    }
    x86::Loader loader(tile.vectors);
    for (int first = 0; first < std::ssize(patches); first += step.unroll) {
      const int copies = std::min(step.unroll, static_cast<int>(patches.size()) - first);
      auto results = emitter_.emit(tile.vectors, step.program, copies, [&](int input, int copy) {
        const x86::Vec held = tile.held[input * tile.chains + (first + copy) % tile.chains];
        if (held.valid()) return held;
        const int operand = step.operands[input];
        return load(loader, operand, patches[first + copy],
                    block_span({1, tile.rows, columns}, strides_of(operand),
                               size_of(kernel_.operands[operand].dtype)));
      });
      for (std::size_t output = 0; output < step.program.outputs.size(); ++output) {
        const std::span values = std::span(results).subspan(output * copies, copies);
        if (output < step.folds.size() && tile.along) {
          add_along(tile, output, values, columns);
          continue;
        }
        for (int copy = 0; copy < copies; ++copy) {
          if (output < step.folds.size()) {
            accumulate(tile, output, (first + copy) % tile.chains, values[copy]);
          } else {
            store(tile.vectors, step.output(output), patches[first + copy], values[copy]);
          }
        }
      }
    }
  }

  // A group of vectors is folded as a tree, so one accumulator keeps up with them and gathers little error.
  static void add_along(Tile& tile, std::size_t index, std::span<x86::Vec> terms, int columns) {
    const x86::Fold fold = tile.fold(index);
    const int tail = columns % tile.vectors.lanes;
    for (std::span whole = terms.first(columns / tile.vectors.lanes); !whole.empty();) {
      const std::size_t group = std::bit_floor(whole.size());
      accumulate(tile, index, 0, fold.all(whole.first(group)));
      whole = whole.subspan(group);
    }
    if (tail > 0) accumulate(tile, index, 0, fold.only_first(tail, terms.back()));
  }

  static void accumulate(Tile& tile, std::size_t index, std::size_t chain, x86::Vec term) {
    const x86::Fold fold = tile.fold(index);
    x86::Vec& partial = tile.partial[index * tile.chains + chain];
    if (tile.loops) return fold.accumulate(partial, term);
    partial = partial.valid() ? fold(partial, term) : term;
  }

  const Rows& kernel_;
  int columns_;
  x86::Emitter emitter_;
  x86::Listing& code_;
  RowCursors cursors_;
  Nest& nest_;
};

}  // namespace

MachineCode Rows::generate() const { return RowsGenerator(*this).generate(); }

}  // namespace shapejit::kernels
