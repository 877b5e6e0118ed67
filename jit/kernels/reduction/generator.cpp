#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <optional>
#include <span>
#include <vector>

#include "ir/fold.hpp"
#include "ir/scan.hpp"
#include "kernels/patch.hpp"
#include "kernels/reduction/cursors.hpp"
#include "kernels/reduction/fold.hpp"
#include "kernels/reduction/narrow_fold.hpp"
#include "kernels/reduction/reduction.hpp"
#include "kernels/reduction/short_rows.hpp"
#include "x86/emitter.hpp"
#include "x86/folds.hpp"
#include "x86/memory.hpp"
#include "x86/operations.hpp"
#include "x86/scans.hpp"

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

// Along rows, partial results are whole vectors, even where the program makes their terms by halves.
x86::Vectors vectors_along(const RowStep& step, x86::Vectors of_program) {
  return step.folds_halves() ? x86::Vectors::full_width(of_program.code, false) : of_program;
}

class ReductionGenerator {
 public:
  explicit ReductionGenerator(const Reduction& kernel)
      : kernel_(kernel),
        columns_(static_cast<int>(kernel.extents.size()) - 1),
        emitter_(kernel.target),
        code_(emitter_.code()),
        cursors_(code_, kernel),
        nest_(cursors_.nest()) {}

  x86::MachineCode generate() {
    if (std::ranges::any_of(kernel_.steps, &RowStep::checks)) in_doubt_ = code_.local();
    cursors_.for_each_block([&] { emit_block(); });
    return emitter_.finish();
  }

 private:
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
  struct Tile {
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

  static x86::Fold fold_of(const RowStep& step, x86::Vectors vectors, std::size_t index) {
    return RowFold(step, index, vectors, false).totals();
  }

  PointStrides strides_of(int operand) const {
    const auto& strides = kernel_.operands[operand].strides;
    return {.row = strides[Reduction::kRows], .column = strides[columns_]};
  }

  void emit_block() {
    if (in_doubt_.id >= 0) code_.clear(in_doubt_);
    for (std::span steps(kernel_.steps); !steps.empty();) {
      const When when = steps.front().when;
      const std::span run(
          steps.begin(), std::ranges::find_if(steps, [&](const RowStep& step) { return step.when != when; }));
      if (when == When::kAlways) emit_steps(run);
      if (when == When::kInDoubt) code_.if_positive(in_doubt_, [&] { emit_steps(run); });
      if (when == When::kUnlessInDoubt) code_.if_zero(in_doubt_, [&] { emit_steps(run); });
      steps = steps.subspan(run.size());
    }
  }

  void emit_steps(std::span<const RowStep> steps) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const RowStep& step = steps[i];
      const bool has_sequel = i + 1 < steps.size() && takes_totals_in_registers(steps[i + 1], step);
      emit_step(step, has_sequel ? &steps[++i] : nullptr);
    }
  }

  // Such a step is the sweep's sequel, and needs no loop of its own. After unrolled rows, the loop would be
  // too long for the processor to overlap one pass's divisions with the next pass.
  bool takes_totals_in_registers(const RowStep& step, const RowStep& sweep) const {
    const bool ends_in_registers =
        kernel_.walk == Reduction::Walk::kAlong ? !sweep.unrolls_rows : kernel_.segment == 0;
    return !step.sweeps && !sweep.folds.empty() && ends_in_registers && !sweep.folds_halves() &&
           step.program.is_wide() == sweep.program.is_wide();
  }

  static std::vector<int> with_operands_of(const RowStep* sequel, std::vector<int> operands) {
    if (sequel != nullptr) operands.insert(operands.end(), sequel->operands.begin(), sequel->operands.end());
    return operands;
  }

  void emit_step(const RowStep& step, const RowStep* sequel) {
    const x86::Vectors vectors = x86::Vectors::full_width(code_, step.program.is_wide());
    narrow_ =
        NarrowFold::of(kernel_, step, kernel_.walk == Reduction::Walk::kAlong ? columns_ : Reduction::kRows);
    if (step.unrolls_rows) return sweep_unrolled_rows(step, vectors);
    if (step.sweeps && kernel_.walk == Reduction::Walk::kAlong) return sweep_along(step, sequel, vectors);
    std::vector<int> operands = with_operands_of(sequel, step.operands);
    operands.insert(operands.end(), step.carries.begin(), step.carries.end());
    cursors_.with_operands(operands, [&] {
      if (step.sweeps) return sweep_across(step, sequel, vectors);
      walk_rows(step, vectors, 1, [&](int rows) { emit_across(step, narrowed(vectors, rows), rows, 1); });
    });
  }

  // `totals` are the sweep's, for so many rows: [fold * chains + chain].
  void emit_sequel(const RowStep& sequel, const RowStep& sweep, x86::Vectors vectors, int rows,
                   std::span<const x86::Vec> totals) {
    const auto chains = static_cast<int>(divide_up(rows, vectors.lanes));
    Tile tile = start_tile({sequel, vectors, false, rows, chains, false});
    for (std::size_t i = 0; i < tile.held.size(); ++i) {
      for (std::size_t fold = 0; fold < sweep.folds.size(); ++fold) {
        if (sweep.output(fold) == sequel.operands[i / chains])
          tile.held[i] = totals[fold * chains + i % chains].as(vectors.bytes(sweep.fold_type(fold)));
      }
    }
    emit_columns(tile, 1);
  }

  // Narrow vectors divide and take roots sooner.
  static x86::Vectors narrowed(x86::Vectors vectors, int rows) {
    vectors.lanes =
        std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(rows))), 4, vectors.lanes);
    return vectors;
  }

  // With a row in each lane. Along long rows, a block may be any few of them, and what is seldom run
  // takes one at a time, since that is a fraction of the code.
  void walk_rows(const RowStep& step, x86::Vectors vectors, int unroll, const Nest::Body& body) {
    const Size& rows = kernel_.extents[Reduction::kRows];
    if (kernel_.walk == Reduction::Walk::kAlong)
      return nest_.walk(Reduction::kRows, rows, {step.is_usual() ? vectors.lanes : 1, 4, 1}, body);
    nest_.walk(Reduction::kRows, rows, {unroll * vectors.lanes, vectors.lanes}, body,
               kernel_.row_tail % vectors.lanes);
  }

  // The dimensions of a row, from `dim` to the one before the columns.
  void walk_to_columns(int dim, const std::function<void()>& body) {
    if (dim == columns_) return body();
    nest_.walk(dim, kernel_.extents[dim], {1}, [&](int) { walk_to_columns(dim + 1, body); });
  }

  void sweep_along(const RowStep& step, const RowStep* sequel, x86::Vectors vectors) {
    const auto first_total = step.operands.begin() + std::ssize(step.program.inputs);
    std::vector<int> totals(first_total, first_total + std::ssize(step.folds));
    std::vector<int> operands(step.operands.begin(), first_total);
    operands.insert(operands.end(), first_total + std::ssize(step.folds), step.operands.end());
    operands.insert(operands.end(), step.prefetches.begin(), step.prefetches.end());
    operands.insert(operands.end(), step.carries.begin(), step.carries.end());
    if (!totals.empty()) operands.push_back(totals.emplace_back(cursors_.lane_totals()));
    cursors_.with_operands(operands, [&] {
      nest_.walk(Reduction::kRows, kernel_.extents[Reduction::kRows], {1}, [&](int) {
        const Tile row = emit_row(step, vectors);
        store_carries(row);
        for (std::size_t i = 0; i < step.folds.size(); ++i)
          code_.store(x86::Mnemonic::vmovups_store, cursors_.lane_total(i), row.partial[i]);
      });
    });
    if (totals.empty()) return;
    const x86::Vectors whole = vectors_along(step, vectors);
    cursors_.with_operands(with_operands_of(sequel, totals), [&] {
      walk_rows(step, whole, 1, [&](int rows) {
        fold_lanes(step, sequel, whole, rows, [&](std::size_t fold, int row) {
          return code_.load(whole.bytes(step.fold_type(fold)), x86::Mnemonic::vmovups,
                            cursors_.lane_total(fold, row));
        });
      });
    });
  }

  void sweep_unrolled_rows(const RowStep& step, x86::Vectors vectors) {
    std::vector<int> operands = step.operands;
    operands.insert(operands.end(), step.prefetches.begin(), step.prefetches.end());
    const x86::Vectors whole = vectors_along(step, vectors);
    const auto sweep_rows = [&](int count) {
      std::vector<Tile> rows;
      CommonLoads common;
      walk_unrolled(Reduction::kRows, count, 1, [&](int) {
        Tile& row = rows.emplace_back(start_tile({step, vectors, true, 1, 1, false}));
        common.taken = 0;
        row.common = &common;
        add_run(row, static_cast<int>(kernel_.extents[columns_].constant()));
      });
      fold_lanes(step, nullptr, whole, count,
                 [&](std::size_t fold, int row) { return rows[row].partial[fold]; });
    };
    cursors_.with_operands(operands, [&] { walk_rows(step, whole, 1, sweep_rows); });
  }

  void walk_unrolled(int dim, int extent, int step, const Nest::Body& body) {
    if (extent <= step) return body(extent);
    nest_.walk_runs(dim, {{1, step}, {1, extent - step}},
                    [&](int size) { walk_unrolled(dim, size, step, body); });
  }

  // The columns along a row that one pass of a loop takes, and that a group has.
  int pass_columns(const Tile& tile) const {
    if (narrow_) return kNarrowPassVectors * narrow_->lanes();
    const bool is_light = tile.step.program.instructions.size() <= kStraightGroupInstructions;
    return is_light && sums_floats(tile.step) ? group_columns(tile) : tile.step.unroll * tile.vectors.lanes;
  }
  int group_columns(const Tile& tile) const {
    return sums_floats(tile.step) ? kGroupVectors * tile.fold_vectors().lanes : pass_columns(tile);
  }

  // Whole segments, then whole groups, then the other vectors one by one. The order is the same whether the
  // length is known or is a count.
  Tile emit_row(const RowStep& step, x86::Vectors vectors) {
    Tile row = start_tile({step, vectors, true, 1, 1, true});
    const int lanes = row.fold_vectors().lanes;
    const int group = group_columns(row);
    const int shrink = narrow_ ? 4 : 2;  // so that the second part is one vector of narrow terms
    const auto part = [&](int divisor) { return std::max(pass_columns(row) / divisor, lanes); };
    const std::array steps{step.folds.empty() ? group : kernel_.segment, group, part(shrink),
                           part(shrink * shrink), lanes};
    const int tail = kernel_.column_tail % lanes;
    const Size& extent = kernel_.extents[columns_];
    const bool is_one_run = columns_ == Reduction::kRows + 1;

    const auto add_columns = [&](int columns) {
      if (step.folds.empty() || (is_one_run && columns < kernel_.segment)) return add_run(row, columns);
      unless_decided(row, [&] {
        fold_apart(row, true, [&](Tile& segment) {
          if (extent.is_known() || columns == kernel_.segment) return add_run(segment, columns);
          nest_.walk_remaining(
              columns_, std::span(steps).subspan(1), [&](int rest) { add_run(segment, rest); }, tail);
        });
      });
    };
    if (may_be_decided(row)) {
      if (decided_.id < 0) decided_ = code_.local();
      code_.clear(decided_);
    }
    // In a row of several runs, what whole segments leave of each run is one more segment.
    const bool folds_rest_apart = !is_one_run && !step.folds.empty();
    walk_to_columns(Reduction::kRows + 1, [&] {
      if (folds_rest_apart) return nest_.walk(columns_, extent, {kernel_.segment}, add_columns, 1);
      nest_.walk(columns_, extent, steps, add_columns, tail);
    });
    return row;
  }

  // Whether any or all of a row's bools are set is known at the first exception, and the rest need not be
  // read.
  bool may_be_decided(const Tile& row) const { return row.loops && narrow_ && narrow_->deciding_term(); }

  void unless_decided(const Tile& row, const std::function<void()>& body) {
    may_be_decided(row) ? code_.if_zero(decided_, body) : body();
  }

  // At least a vector of columns along a row. The last vector may overlap the one before it.
  void add_narrow_columns(Tile& row, const NarrowFold& narrow, int columns) {
    unless_decided(row, [&] {
      const x86::Vec terms = narrow.fold(
          code_, static_cast<int>(divide_up(columns, narrow.lanes())), [&](int input, int vector) {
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
  Tile fold_narrow_rows(const RowStep& step, x86::Vectors vectors, const NarrowFold& narrow, int rows,
                        int columns) {
    Tile tile{step, vectors, false, rows, rows / vectors.lanes, false};
    for (int row = 0; row < rows; row += narrow.lanes()) {
      const x86::Vec terms = narrow.fold(code_, columns, [&](int input, int column) {
        return address_of(step.operands[input], row, column);
      });
      std::ranges::copy(narrow.widen(vectors, terms), std::back_inserter(tile.partial));
    }
    return tile;
  }

  x86::Address address_of(int operand, int row, int column) const {
    return across(row, 1, column).offsets(code_, strides_of(operand)).address_of(0, cursors_.at(operand));
  }

  // So many columns along a row, which are at most a segment.
  void add_run(Tile& total, int columns) {
    const auto walk = [&](const Tile& tile, int extent, int step, const Nest::Body& body) {
      tile.loops ? nest_.walk(columns_, extent, {step}, body) : walk_unrolled(columns_, extent, step, body);
    };
    const int pass = pass_columns(total);
    const auto add_passes = [&](Tile& tile, int extent) {
      walk(tile, extent, pass, [&](int size) { emit_columns(tile, size); });
    };
    if (!sums_floats(total.step)) return add_passes(total, columns);
    const int group = group_columns(total);
    walk(total, columns, group, [&](int size) {
      if (size < group) return add_passes(total, size);
      fold_apart(total, total.loops && pass < group, [&](Tile& part) { add_passes(part, size); });
    });
  }

  // What `add` folds starts from nothing, and then joins the total.
  static void fold_apart(Tile& total, bool loops, const std::function<void(Tile&)>& add) {
    Tile part = total;
    part.loops = loops;
    start_partials(part);
    add(part);
    for (std::size_t i = 0; i < part.partial.size(); ++i)
      total.fold(i).join(total.partial[i], part.partial[i]);
  }

  // A loop's sum starts from 0, so that it is never -0.
  static x86::Vec as_if_looped(const RowStep& step, std::size_t index, x86::Vectors vectors, x86::Vec total) {
    const x86::Fold fold = fold_of(step, vectors, index);
    const bool may_be_minus_zero = step.folds[index] == ir::Op::kAdd && ir::is_float(fold.type);
    return may_be_minus_zero ? fold(total, fold.identity()) : total;
  }

  // Folds the lanes of several rows at once, for about two shuffles each.
  void fold_lanes(const RowStep& step, const RowStep* sequel, x86::Vectors vectors, int rows,
                  const std::function<x86::Vec(std::size_t fold, int row)>& partial_of) {
    std::vector<x86::Vec> totals;
    for (std::size_t i = 0; i < step.folds.size(); ++i) {
      const x86::Fold fold = fold_of(step, vectors, i);
      std::vector<x86::Vec> partial(rows);
      for (int row = 0; row < rows; ++row) partial[row] = partial_of(i, row);
      x86::Vec& total = totals.emplace_back(fold.lanes(partial));
      if (step.unrolls_rows) total = as_if_looped(step, i, vectors, total);
      if (!is_only_for(sequel, step.output(i))) store(vectors, step.output(i), across(0, rows, 0), total);
    }
    if (sequel != nullptr) emit_sequel(*sequel, step, narrowed(vectors, rows), rows, totals);
  }

  void sweep_across(const RowStep& step, const RowStep* sequel, x86::Vectors vectors) {
    if (kernel_.segment > 0 && (!step.folds.empty() || !step.carries.empty())) {
      walk_rows(step, vectors, 1, [&](int rows) {
        for (std::size_t i = 0; i < step.folds.size(); ++i)
          store(vectors, step.output(i), across(0, rows, 0), fold_of(step, vectors, i).identity());
        const Patch patch = across(0, rows, 0);
        for (std::size_t i = 0; const x86::Scan& scan : scans_of(step, vectors, {&patch, 1}, false))
          store(vectors, step.carries[i++], patch, scan.carry());
      });
    }
    const Size& extent = kernel_.extents[columns_];
    const auto add_columns = [&](int columns) {
      walk_rows(step, vectors, kernel_.unrolls_columns ? 1 : step.unroll, [&](int rows) {
        const Tile tile = emit_across(step, vectors, rows, columns);
        store_carries(tile);
        add_to_totals(tile, sequel);
        if (sequel != nullptr) emit_sequel(*sequel, step, vectors, rows, tile.partial);
      });
    };
    walk_to_columns(Reduction::kRows + 1, [&] {
      const int segment = kernel_.segment > 0 ? kernel_.segment : static_cast<int>(extent.constant());
      nest_.walk(columns_, extent, {step.segments * segment, segment}, add_columns, kernel_.column_tail);
    });
  }

  // On Intel's cores, a store to the stack between those of a stream slows them by half.
  bool is_only_for(const RowStep* sequel, int operand) const {
    const auto reads_it = [&](const RowStep& step) {
      return std::ranges::count(std::span(step.operands).first(step.program.inputs.size()), operand) > 0;
    };
    return sequel != nullptr && reads_it(*sequel) && std::ranges::count_if(kernel_.steps, reads_it) == 1;
  }

  void add_to_totals(const Tile& tile, const RowStep* sequel) {
    const std::vector<Patch> patches = patches_of(tile, 1);
    x86::Loader loader(tile.vectors);
    for (std::size_t i = 0; i < tile.step.folds.size(); ++i) {
      const int operand = tile.step.output(i);
      if (is_only_for(sequel, operand)) continue;
      for (int chain = 0; chain < tile.chains; ++chain) {
        x86::Vec total = tile.partial[i * tile.chains + chain];
        if (kernel_.segment > 0) total = tile.fold(i).totals()(total, load(loader, operand, patches[chain]));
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
                         patch.offsets(code_, strides_of(operand)), readable);
  }

  void store(x86::Vectors vectors, int operand, const Patch& patch, x86::Vec value) const {
    x86::scatter(vectors, kernel_.operands[operand].dtype, cursors_.at(operand),
                 patch.offsets(code_, strides_of(operand)), value);
  }

  // So many rows and columns, as straight code or as one loop over the columns.
  Tile emit_across(const RowStep& step, x86::Vectors vectors, int rows, int columns) {
    if (narrow_ && rows % narrow_->lanes() == 0)
      return fold_narrow_rows(step, vectors, *narrow_, rows, columns);
    const int stride = kernel_.unrolls_columns ? columns : 1;
    const auto chains = static_cast<int>(divide_up(rows, vectors.lanes));
    Tile tile = start_tile({step, vectors, false, rows, chains, columns > stride});
    nest_.walk(columns_, columns, {stride}, [&](int size) { emit_columns(tile, size); });
    for (std::size_t i = 0; i < tile.partial.size() && !tile.loops && kernel_.segment == 0; ++i)
      tile.partial[i] = as_if_looped(step, i / chains, vectors, tile.partial[i]);
    return tile;
  }

  Tile start_tile(Tile tile) {
    const std::vector<Patch> patches = patches_of(tile, 1);
    x86::Loader loader(tile.vectors);
    tile.held.resize(tile.step.program.inputs.size() * tile.chains);
    for (std::size_t i = 0; i < tile.held.size() && tile.step.sweeps; ++i) {
      if (tile.step.program.gathers_from(i / tile.chains)) continue;
      const int operand = tile.step.operands[i / tile.chains];
      const auto& strides = kernel_.operands[operand].strides;
      if (std::any_of(strides.begin() + Reduction::kRows + 1, strides.end(),
                      [](const Size& stride) { return stride != 0; }))
        continue;
      const std::size_t chain = i % tile.chains;
      const bool is_shared = chain > 0 && strides[Reduction::kRows] == 0;
      tile.held[i] = is_shared ? tile.held[i - 1] : broadcast_or_load(loader, operand, patches[chain]);
    }
    start_partials(tile);
    tile.scans = scans_of(tile.step, tile.vectors, patches, !tile.along && kernel_.segment > 0);
    return tile;
  }

  // Each goes on from its carry in memory, or starts a row.
  std::vector<x86::Scan> scans_of(const RowStep& step, x86::Vectors vectors, std::span<const Patch> patches,
                                  bool go_on) const {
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

  void store_carries(const Tile& tile) const {
    const std::vector<Patch> patches = patches_of(tile, 1);
    for (std::size_t i = 0; i < tile.step.carries.size() * tile.chains; ++i)
      store(tile.vectors, tile.step.carries[i / tile.chains], patches[i % tile.chains],
            tile.scans[i].carry());
  }

  // For the copies of the tile's program that start at patch number `first`.
  static x86::Emitter::Scanner scanner_of(const Tile& tile, std::span<const Patch> patches, int first) {
    return [&tile, patches, first](ir::ValueId id, int copy, x86::Vec terms) {
      const std::vector<ir::ValueId> ids = ir::scans_in(tile.step.program);
      const auto index = std::ranges::find(ids, id) - ids.begin();
      const x86::Scan& scan = tile.scans[(index * tile.chains) + ((first + copy) % tile.chains)];
      return tile.along ? scan.along(terms, patches[first + copy].count) : scan.across(terms);
    };
  }

  static void start_partials(Tile& tile) {
    tile.partial.assign(tile.step.folds.size() * tile.chains, {});
    for (std::size_t i = 0; i < tile.partial.size() && tile.loops; ++i)
      tile.partial[i] = tile.fold(i / tile.chains).totals().accumulator();
  }

  x86::Vec broadcast_or_load(x86::Loader& loader, int operand, const Patch& patch) const {
    return patch.count == 1 || strides_of(operand).row == 0
               ? loader.broadcast(
                     kernel_.operands[operand].dtype,
                     patch.offsets(code_, strides_of(operand)).address_of(0, cursors_.at(operand)))
               : load(loader, operand, patch);
  }

  // One for each of the step's operands, or none if the tile is not a whole vector of short rows.
  std::vector<ShortRows> short_rows_of(const Tile& tile, int columns) const {
    std::vector<ShortRows> rows;
    if (!kernel_.unrolls_columns || tile.rows != tile.vectors.lanes) return rows;
    for (const int operand : tile.step.operands)
      rows.emplace_back(tile.vectors, kernel_.operands[operand].dtype, cursors_.at(operand),
                        strides_of(operand), columns);
    return rows;
  }

  x86::Emitter::Locator locator(const RowStep& step, std::span<const Patch> patches) const {
    if (!step.program.gathers()) return {};
    return [this, &step, patches](int input, int copy) -> x86::Place {
      const int operand = step.operands[input];
      return {cursors_.at(operand), patches[copy].offsets(code_, strides_of(operand))};
    };
  }

  void emit_columns(Tile& tile, int columns) {
    const RowStep& step = tile.step;
    for (const int operand : step.prefetches) {
      for (std::int64_t byte = 0; byte < columns * strides_of(operand).column.constant(); byte += kLineBytes)
        code_.append({.mnemonic = x86::Mnemonic::prefetcht0, .address = cursors_.at(operand) + byte});
    }
    if (tile.along && narrow_ && columns >= narrow_->lanes())
      return add_narrow_columns(tile, *narrow_, columns);
    const std::vector<Patch> patches = patches_of(tile, columns);
    x86::Loader loader(tile.vectors);
    std::vector<ShortRows> short_rows = short_rows_of(tile, columns);
    for (int first = 0; first < std::ssize(patches); first += step.unroll) {
      const int copies = std::min(step.unroll, static_cast<int>(patches.size()) - first);
      if (!tile.scans.empty()) emitter_.scan_with(scanner_of(tile, patches, first));
      const auto bind = [&](int input, int copy) {
        const x86::Vec held = tile.held[input * tile.chains + (first + copy) % tile.chains];
        if (held.valid()) return held;
        if (!short_rows.empty() && short_rows[input].are_worth_it())
          return short_rows[input].column(first + copy);
        const int operand = step.operands[input];
        const auto load_patch = [&] {
          return load(loader, operand, patches[first + copy],
                      block_span({1, tile.rows, columns}, strides_of(operand),
                                 size_of(kernel_.operands[operand].dtype)));
        };
        return tile.common != nullptr && strides_of(operand).row == 0 ? tile.common->next(load_patch)
                                                                      : load_patch();
      };
      auto results = emitter_.emit(tile.vectors, step.program, copies, bind,
                                   locator(step, std::span(patches).subspan(first)));
      for (int copy = 0; copy < copies && step.checks; ++copy)
        note_doubts(tile.vectors, results[step.stored_outputs() * copies + copy],
                    patches[first + copy].count);
      for (std::size_t output = 0; output < step.stored_outputs(); ++output) {
        const std::span values = std::span(results).subspan(output * copies, copies);
        if (output < step.folds.size() && tile.along) {
          tile.fold(output).add_columns(
              tile.partial[output], values,
              std::min(columns - first * tile.vectors.lanes, copies * tile.vectors.lanes));
          continue;
        }
        for (int copy = 0; copy < copies; ++copy) {
          if (output < step.folds.size()) {
            tile.fold(output).add(tile.partial[output * tile.chains + (first + copy) % tile.chains],
                                  values[copy]);
          } else if (const std::size_t i = step.program.inputs.size() + output;
                     !short_rows.empty() && short_rows[i].are_dense()) {
            short_rows[i].write_next_column(values[copy]);
          } else {
            store(tile.vectors, step.output(output), patches[first + copy], values[copy]);
          }
        }
      }
    }
  }

  void note_doubts(x86::Vectors vectors, x86::Vec mask, int rows) {
    code_.note_lanes(in_doubt_, mask, vectors.wide && !code_.avx512() ? 2 * rows : rows);
  }

  const Reduction& kernel_;
  int columns_;
  x86::Emitter emitter_;
  x86::Listing& code_;
  RowCursors cursors_;
  Nest& nest_;
  x86::Gpr in_doubt_;                 // positive once a row of the block is
  std::optional<NarrowFold> narrow_;  // of the step in hand
  x86::Gpr decided_;                  // positive once the row in hand is
};

}  // namespace

x86::MachineCode Reduction::generate() const { return ReductionGenerator(*this).generate(); }

}  // namespace shapejit::kernels
