#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "ir/powers_of_two.hpp"
#include "kernels/reduction/cursors.hpp"
#include "kernels/reduction/reduction.hpp"
#include "kernels/reduction/row_tile.hpp"
#include "kernels/reduction/row_walker.hpp"
#include "x86/emitter.hpp"

namespace shapejit::kernels {
namespace {

// Runs the steps over each block, and walks each of them through the rows.
class ReductionGenerator {
 public:
  explicit ReductionGenerator(const Reduction& kernel)
      : kernel_(kernel), emitter_(kernel.target), cursors_(code_, kernel) {}

  x86::MachineCode generate() {
    cursors_.for_each_block([&] { emit_block(); });
    return emitter_.finish();
  }

 private:
  void emit_block() {
    writer_.start_block();
    for (std::span steps(kernel_.steps); !steps.empty();) {
      const When when = steps.front().when;
      const std::span run(
          steps.begin(), std::ranges::find_if(steps, [&](const RowStep& step) { return step.when != when; }));
      if (when == When::kAlways) emit_steps(run);
      if (when == When::kInDoubt) code_.if_positive(writer_.in_doubt(), [&] { emit_steps(run); });
      if (when == When::kUnlessInDoubt) code_.if_zero(writer_.in_doubt(), [&] { emit_steps(run); });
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
    writer_.start_step(step);
    if (step.unrolls_rows) return sweep_unrolled_rows(step, vectors);
    if (step.sweeps && kernel_.walk == Reduction::Walk::kAlong) return sweep_along(step, sequel, vectors);
    std::vector<int> operands = with_operands_of(sequel, step.operands);
    operands.insert(operands.end(), step.carries.begin(), step.carries.end());
    cursors_.with_operands(operands, [&] {
      if (step.sweeps) return sweep_across(step, sequel, vectors);
      walk_rows(step, vectors, 1,
                [&](int rows) { writer_.emit_across(step, narrowed(vectors, rows), rows, 1); });
    });
  }

  // `totals` are the sweep's, for so many rows: [fold * chains + chain].
  void emit_sequel(const RowStep& sequel, const RowStep& sweep, x86::Vectors vectors, int rows,
                   std::span<const x86::Vec> totals) {
    const auto chains = static_cast<int>(divide_up(rows, vectors.lanes));
    RowTile tile = writer_.start_tile({sequel, vectors, false, rows, chains, false});
    for (std::size_t i = 0; i < tile.held.size(); ++i) {
      for (std::size_t fold = 0; fold < sweep.folds.size(); ++fold) {
        if (sweep.output(fold) == sequel.operands[i / chains])
          tile.held[i] = totals[fold * chains + i % chains].as(vectors.bytes(sweep.fold_type(fold)));
      }
    }
    writer_.emit_columns(tile, 1);
  }

  // Narrow vectors divide and take roots sooner.
  static x86::Vectors narrowed(x86::Vectors vectors, int rows) {
    vectors.lanes = std::clamp(power_of_two_at_least(rows), 4, vectors.lanes);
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
        const RowTile row = walker_.emit_row(step, vectors);
        writer_.store_carries(row);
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
      std::vector<RowTile> rows;
      CommonLoads common;
      nest_.walk_unrolled(Reduction::kRows, count, 1, [&](int) {
        RowTile& row = rows.emplace_back(writer_.start_tile({step, vectors, true, 1, 1, false}));
        common.taken = 0;
        row.common = &common;
        walker_.add_run(row, static_cast<int>(kernel_.extents[columns_].constant()));
      });
      fold_lanes(step, nullptr, whole, count,
                 [&](std::size_t fold, int row) { return rows[row].partial[fold]; });
    };
    cursors_.with_operands(operands, [&] { walk_rows(step, whole, 1, sweep_rows); });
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
      if (!is_only_for(sequel, step.output(i)))
        writer_.store(vectors, step.output(i), down_column(0, rows, 0), total);
    }
    if (sequel != nullptr) emit_sequel(*sequel, step, narrowed(vectors, rows), rows, totals);
  }

  void sweep_across(const RowStep& step, const RowStep* sequel, x86::Vectors vectors) {
    if (kernel_.segment > 0 && (!step.folds.empty() || !step.carries.empty())) {
      walk_rows(step, vectors, 1, [&](int rows) {
        for (std::size_t i = 0; i < step.folds.size(); ++i)
          writer_.store(vectors, step.output(i), down_column(0, rows, 0),
                        fold_of(step, vectors, i).identity());
        const Patch patch = down_column(0, rows, 0);
        for (std::size_t i = 0; const x86::Scan& scan : writer_.scans_of(step, vectors, {&patch, 1}, false))
          writer_.store(vectors, step.carries[i++], patch, scan.carry());
      });
    }
    const Size& extent = kernel_.extents[columns_];
    const auto add_columns = [&](int columns) {
      walk_rows(step, vectors, kernel_.unrolls_columns ? 1 : step.unroll, [&](int rows) {
        const RowTile tile = writer_.emit_across(step, vectors, rows, columns);
        writer_.store_carries(tile);
        add_to_totals(tile, sequel);
        if (sequel != nullptr) emit_sequel(*sequel, step, vectors, rows, tile.partial);
      });
    };
    cursors_.for_each_run([&] {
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

  void add_to_totals(const RowTile& tile, const RowStep* sequel) {
    const std::vector<Patch> patches = patches_of(tile, 1);
    x86::Loader loader(tile.vectors);
    for (std::size_t i = 0; i < tile.step.folds.size(); ++i) {
      const int operand = tile.step.output(i);
      if (is_only_for(sequel, operand)) continue;
      for (int chain = 0; chain < tile.chains; ++chain) {
        x86::Vec total = tile.partial[i * tile.chains + chain];
        if (kernel_.segment > 0)
          total = tile.fold(i).totals()(total, writer_.load(loader, operand, patches[chain]));
        writer_.store(tile.vectors, operand, patches[chain], total);
      }
    }
  }

  const Reduction& kernel_;
  int columns_ = kernel_.columns_dim();
  x86::Emitter emitter_;
  x86::Listing& code_ = emitter_.code();
  RowCursors cursors_;
  Nest& nest_ = cursors_.nest();
  RowTileWriter writer_{kernel_, emitter_, cursors_};
  RowWalker walker_{kernel_, cursors_, writer_};
};

}  // namespace

x86::MachineCode Reduction::generate() const { return ReductionGenerator(*this).generate(); }

}  // namespace shapejit::kernels
