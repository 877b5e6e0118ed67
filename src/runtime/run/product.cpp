#include <algorithm>
#include <array>
#include <vector>

#include "runtime/scratch.hpp"
#include "runtime/stages/pointers.hpp"
#include "runtime/stages/runners.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

using enum kernels::MatmulDim;
using plan::Gemm;
using plan::MatmulPlan;
using plan::Range;

class Copies {
 public:
  Copies(const std::vector<kernels::Elementwise>& kernels, std::int64_t length, RoutineSource& routines)
      : length_(length) {
    for (const kernels::Elementwise& kernel : kernels) routines_.push_back(&routines.get(kernel));
  }

  void operator()(void* source, void* packed, std::int64_t count) const {
    const std::array data{source, packed, as_datum(length_)};
    for (const Routine* routine : routines_) (*routine)(data.data(), count);
  }

 private:
  std::int64_t length_;
  std::vector<const Routine*> routines_;
};

struct ReadyPass {
  ReadyPass(const plan::Pass& pass, std::int64_t length, RoutineSource& routines)
      : first(pass.first),
        last(pass.last),
        is_short(pass.is_short),
        multiply(routines.get(pass.kernel)),
        pack_a(pass.a.whole, length, routines),
        pack_panels(pass.b.whole, length, routines),
        pack_edge(pass.b.edge, length, routines),
        packed_column_bytes(pass.b.packed.strides.empty() ? 0 : pass.b.packed.strides[kN]) {}

  bool first;
  bool last;
  bool is_short;
  const Routine& multiply;
  Copies pack_a;
  Copies pack_panels;
  Copies pack_edge;
  std::int64_t packed_column_bytes;
};

// Keeps a block's carried sums short, by moving them into totals of f64 every so many passes.
class CarriedTotals {
 public:
  CarriedTotals(const MatmulPlan& plan, std::int64_t rows, std::int64_t columns, std::byte* scratch)
      : plan_(plan),
        rows_(rows),
        columns_(columns),
        carry_(scratch + plan.packed_b_bytes + plan.packed_a_bytes) {}

  void prepare_pass(bool is_last) {
    const std::int64_t done = passes_++;
    if (plan_.totals_bytes == 0) return;
    if (done == 0) {
      std::fill_n(totals(), rows_ * columns_, 0);
    } else if (is_last || done % kernels::kLongestChain == 0) {
      plan_.gemm.sum_type == ir::Type::kF32 ? gather<float>(is_last) : gather<double>(is_last);
    }
  }

 private:
  double* totals() const { return reinterpret_cast<double*>(carry_ + plan_.carry_bytes); }

  // The last pass carries on from the totals, and any other from zero.
  template <class Real>
  void gather(bool is_last) const {
    for (std::int64_t row = 0; row < rows_; ++row) {
      auto* const sums = reinterpret_cast<Real*>(carry_ + row * plan_.carry_row_bytes);
      double* const row_totals = totals() + row * columns_;
      for (std::int64_t i = 0; i < columns_; ++i) {
        row_totals[i] += sums[i];
        sums[i] = is_last ? static_cast<Real>(row_totals[i]) : 0;
      }
    }
  }

  const MatmulPlan& plan_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::byte* carry_;
  std::int64_t passes_ = 0;
};

class MatmulRunner final : public StageRunner {
 public:
  MatmulRunner(const MatmulPlan& plan, RoutineSource& routines) : plan_(plan) {
    for (const plan::Pass& pass : plan.passes) passes_.emplace_back(pass, plan.length, routines);
    plan_.passes = {};
  }

  void run(void* const* buffers) const override {
    const int threads = choose_threads(plan_.nanoseconds);
    if (plan_.scratch_bytes() == 0) return run(buffers, threads, nullptr);
    const Scratch scratch(threads * plan_.scratch_bytes());
    run(buffers, threads, scratch.data());
  }

  std::optional<DirectCall> direct_call() const override { return std::nullopt; }
  double nanoseconds() const override { return plan_.nanoseconds; }

 private:
  void run(void* const* buffers, int threads, std::byte* scratch) const {
    const std::int64_t batch = gemm_.extent(kBatch);
    const auto scratch_of = [&](Share share) { return scratch + share.worker * plan_.scratch_bytes(); };
    if (plan_.mode == MatmulPlan::Mode::kItems) {
      const std::int64_t group = plan_.tiling.tile.items;
      const std::int64_t groups = kernels::divide_up(batch, group);
      return parallel_for(threads, gemm_.outer.points() * groups, [&](Share share) {
        for_each_run(
            share.begin, share.end, groups, [&](std::int64_t point, std::int64_t first, std::int64_t length) {
              multiply_items(buffers, point, {first * group, std::min(length * group, batch - first * group)},
                             scratch_of(share));
            });
      });
    }
    const plan::Grid grid = plan_.grid(threads);
    parallel_for(threads, gemm_.items() * grid.column_blocks * grid.row_blocks, [&](Share share) {
      for (std::int64_t unit = share.begin; unit < share.end; ++unit) {
        const auto [item, rows, columns] = plan_.block(grid, unit);
        Pointers origin(operands_.size());
        origin.locate(gemm_.outer, buffers, item / batch);
        move(origin, kBatch, item % batch);
        multiply_block(origin, rows, columns, share.worker, scratch_of(share));
      }
    });
  }

  void move(Pointers& data, kernels::MatmulDim dim, std::int64_t indices) const {
    for (std::size_t i = 0; i < operands_.size(); ++i)
      data[i] = offset_by(data[i], indices * operands_[i].strides[dim]);
  }

  // In either mode, `count` is what the plan's copies of whole panels take.
  void pack_b(const ReadyPass& pass, void* source, std::int64_t columns, std::int64_t count,
              void* packed) const {
    const std::int64_t whole = columns - columns % plan_.tiling.tile.columns;
    if (whole > 0) pass.pack_panels(source, packed, count);
    if (whole < columns)
      pass.pack_edge(offset_by(source, whole * gemm_.b().strides[kN]),
                     offset_by(packed, whole * pass.packed_column_bytes), count);
  }

  void multiply_items(void* const* buffers, std::int64_t point, Range items, std::byte* scratch) const {
    const ReadyPass& pass = passes_.front();
    Pointers data(plan_.slot(MatmulPlan::kExtraSlots));
    data.locate(gemm_.outer, buffers, point);
    move(data, kBatch, items.first);
    for (std::int64_t left = items.length; left > 0; left -= plan_.chunk_items) {
      const std::int64_t count = std::min(left, plan_.chunk_items);
      void* source = data[plan_.slot(MatmulPlan::kSourceB)] = data[Gemm::kB];
      if (plan_.tiling.packs_b) {
        pack_b(pass, source, gemm_.extent(kN), gemm_.b().strides[kBatch] == 0 ? 1 : count, scratch);
        data[Gemm::kB] = scratch;
      }
      pass.multiply(data.data(), count);
      data[Gemm::kB] = source;
      move(data, kBatch, count);
    }
  }

  void multiply_block(Pointers& origin, Range rows, Range columns, int worker, std::byte* scratch) const {
    move(origin, kM, rows.first);
    move(origin, kN, columns.first);

    CarriedTotals totals(plan_, rows.length, columns.length, scratch);
    const std::int64_t k = gemm_.extent(kK);
    for (std::int64_t outer_k = 0; outer_k < plan_.outer_passes; ++outer_k) {
      for (std::int64_t first_k = 0; first_k < k; first_k += plan_.block_length) {
        const bool first = outer_k == 0 && first_k == 0;
        const bool last = outer_k + 1 == plan_.outer_passes && first_k + plan_.block_length >= k;
        const ReadyPass& pass = *std::ranges::find_if(passes_, [&](const ReadyPass& each) {
          return each.first == first && each.last == last &&
                 each.is_short == (first_k + plan_.block_length > k);
        });
        totals.prepare_pass(last);
        Pointers data(plan_.slot(MatmulPlan::kExtraSlots));
        std::copy_n(origin.data(), operands_.size(), data.data());
        data[plan_.slot(MatmulPlan::kLength)] = as_datum(plan_.length);
        move(data, kOuterK, outer_k);
        move(data, kK, first_k);
        if (plan_.counts_k) {
          data[plan_.slot(MatmulPlan::kCarry)] = scratch;
          pass.multiply(data.data(), std::min(plan_.block_length, k - first_k), columns.length);
        } else {
          run_pass(pass, data, rows.length, columns.length, worker % kPhases, scratch);
        }
      }
    }
  }

  void run_pass(const ReadyPass& pass, Pointers& data, std::int64_t rows, std::int64_t columns, int phase,
                std::byte* scratch) const {
    std::byte* packed_a = scratch + plan_.packed_b_bytes;
    std::byte* carry = packed_a + plan_.packed_a_bytes;
    if (plan_.tiling.packs_b) {
      pack_b(pass, data[Gemm::kB], columns, columns / plan_.tiling.tile.columns, scratch);
      data[Gemm::kB] = scratch;
    }
    // Threads that worked on the same rows at once would prefetch each other's lines of the result.
    const std::int64_t chunks = kernels::divide_up(rows, plan_.chunk_rows);
    std::int64_t row = chunks * phase / kPhases * plan_.chunk_rows;
    move(data, kM, row);
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
      const std::int64_t count = std::min(plan_.chunk_rows, rows - row);
      void* source = data[plan_.slot(MatmulPlan::kSourceA)] = data[Gemm::kA];
      data[plan_.slot(MatmulPlan::kCarry)] = carry + row * plan_.carry_row_bytes;
      if (plan_.tiling.packs_a) {
        pass.pack_a(source, packed_a, count);
        data[Gemm::kA] = packed_a;
      }
      pass.multiply(data.data(), count, columns);
      data[Gemm::kA] = source;
      const std::int64_t step = row + count < rows ? count : -row;
      move(data, kM, step);
      row += step;
    }
  }

  static constexpr int kPhases = 4;

  MatmulPlan plan_;  // without its descriptions
  const Gemm& gemm_ = plan_.gemm;
  const std::vector<kernels::Operand>& operands_ = gemm_.loops.operands;
  std::vector<ReadyPass> passes_;
};

}  // namespace

std::unique_ptr<StageRunner> make_runner(const MatmulPlan& plan, RoutineSource& routines) {
  return std::make_unique<MatmulRunner>(plan, routines);
}

}  // namespace shapejit::runtime
