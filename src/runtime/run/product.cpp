#include <algorithm>

#include "runtime/run/job.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

using enum kernels::MatmulDim;
using plan::ProductBlocks;

// One thread's work on one block of the result.
class BlockRun {
 public:
  BlockRun(const ProductBlocks& blocks, const ProductBlocks::Block& block, Cursor& cursor, int worker)
      : blocks_(blocks),
        rows_(block.rows.length),
        columns_(block.columns.length),
        cursor_(cursor),
        phase_(worker % kPhases) {
    cursor.locate(block.item / blocks.extents[kBatch]);
    cursor.move(kBatch, block.item % blocks.extents[kBatch]);
    cursor.move(kM, block.rows.first);
    cursor.move(kN, block.columns.first);
    cursor.rewind(ProductBlocks::kPackedB);
    cursor.rewind(ProductBlocks::kCarry);
    cursor.sizes()[ProductBlocks::kColumns] = columns_;
    cursor.sizes()[ProductBlocks::kWholePanels] = columns_ / blocks.tiling.tile.columns;
  }

  void run() { walk_sums_from(static_cast<int>(blocks_.extents.size()) - 1); }

 private:
  static constexpr int kPhases = 4;

  void walk_sums_from(int dim) {
    const std::int64_t step = dim == kK ? blocks_.tiling.block_length : 1;
    for (std::int64_t done = 0; done < blocks_.extents[dim]; done += step) {
      cursor_.move(dim, done);
      dim == kK ? run_pass() : walk_sums_from(dim - 1);
      cursor_.move(dim, -done);
    }
  }

  void call_each(plan::Range kernels) const {
    for (std::int64_t i = 0; i < kernels.length; ++i) cursor_.call(kernels.first + i);
  }

  void run_pass() {
    const ProductBlocks::Pass& pass =
        blocks_.passes.size() == 1 ? blocks_.passes.front()
                                   : *std::ranges::find(blocks_.passes, blocks_.kind_of_pass(passes_done_),
                                                        &ProductBlocks::Pass::kind);
    if (blocks_.totals_bytes != 0) keep_carry_short(pass.kind.last);
    ++passes_done_;
    if (blocks_.tiling.packs_b) pack_b(pass);

    // Threads that worked on the same rows at once would prefetch each other's lines of the result.
    const std::int64_t first_row =
        kernels::divide_up(rows_, blocks_.chunk_rows) * phase_ / kPhases * blocks_.chunk_rows;
    cursor_.move(kM, first_row);
    multiply(pass, rows_ - first_row);
    cursor_.move(kM, -rows_);
    multiply(pass, first_row);
    cursor_.move(kM, -first_row);
  }

  void pack_b(const ProductBlocks::Pass& pass) const {
    const std::int64_t whole = cursor_.sizes()[ProductBlocks::kWholePanels] * blocks_.tiling.tile.columns;
    if (whole > 0) call_each(pass.pack_panels);
    if (whole == columns_) return;
    cursor_.move(kN, whole);
    call_each(pass.pack_edge);
    cursor_.move(kN, -whole);
  }

  // Moves the cursor past these rows.
  void multiply(const ProductBlocks::Pass& pass, std::int64_t rows) const {
    for (; rows > 0; rows -= blocks_.chunk_rows) {
      const std::int64_t count = cursor_.sizes()[ProductBlocks::kRows] = std::min(rows, blocks_.chunk_rows);
      call_each(pass.pack_a);
      cursor_.call(pass.multiply);
      cursor_.move(kM, count);
    }
  }

  // Moves the carried sums into totals of f64 every so many passes, and back before the last.
  void keep_carry_short(bool is_last) const {
    auto* const totals =
        static_cast<double*>(offset_by(cursor_.data()[ProductBlocks::kCarry], blocks_.carry_bytes()));
    if (passes_done_ == 0) {
      std::fill_n(totals, rows_ * columns_, 0);
    } else if (is_last || passes_done_ % kernels::kLongestChain == 0) {
      blocks_.carry_dtype == DType::kF32 ? add_to_totals<float>(totals, is_last)
                                         : add_to_totals<double>(totals, is_last);
    }
  }

  template <class Real>
  void add_to_totals(double* totals, bool is_last) const {
    for (std::int64_t row = 0; row < rows_; ++row, totals += columns_) {
      auto* const sums =
          static_cast<Real*>(offset_by(cursor_.data()[ProductBlocks::kCarry], row * blocks_.carry_row_bytes));
      for (std::int64_t i = 0; i < columns_; ++i) {
        totals[i] += sums[i];
        sums[i] = is_last ? static_cast<Real>(totals[i]) : 0;
      }
    }
  }

  const ProductBlocks& blocks_;
  std::int64_t rows_;
  std::int64_t columns_;
  Cursor& cursor_;
  int phase_;
  std::int64_t passes_done_ = 0;
};

}  // namespace

void run_work(const ProductBlocks& blocks, const Job& job) {
  const ProductBlocks::Grid grid = blocks.grid(job.threads);
  parallel_for(job.threads, blocks.items * grid.column_blocks * grid.row_blocks, [&](Share share) {
    Cursor cursor(job, share.worker);
    for (std::int64_t unit = share.begin; unit < share.end; ++unit)
      BlockRun(blocks, blocks.block(grid, unit), cursor, share.worker).run();
  });
}

}  // namespace shapejit::runtime
