#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "plan/contraction/division.hpp"
#include "runtime/run/job.hpp"
#include "runtime/scratch.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

using enum kernels::MatmulDim;
using plan::Gemm;
using plan::ProductBlocks;
using plan::ProductDivision;

// What all threads of one round know.
struct ProductRound {
  const Job& job;
  const ProductBlocks& blocks;
  const ProductDivision& division;
  std::byte* shared;
  std::int64_t number;
};

// One thread's work on a share of a round.
class ProductWorker {
 public:
  ProductWorker(const ProductRound& round, int worker)
      : round_(round),
        cursor_(round.job, worker),
        ahead_(round.job, worker, 1),
        stagger_(worker % kStaggers) {
    sizes_[ProductBlocks::kCarryRowBytes] = blocks_.carry_row_bytes(carried_columns());
    sizes_[ProductBlocks::kNextAStride] = shares_a_ ? blocks_.next_a.bytes : blocks_.next_a.stride;
  }

  void pack(plan::Range units) {
    while (const auto patch = division_.take_patch(units, round_.number)) {
      const auto& [factor, block, pass, k] = *patch;
      go_to(cursor_, block, pass);
      cursor_.move(kK, k.first / blocks_.k_unit);
      data_[packed_slot(factor)] =
          offset_by(copy_of(factor, block, pass), k.first / depth_ * blocks_.packings[factor].step_bytes);
      sizes_[ProductBlocks::kRows] = block.rows.length;
      factor == Gemm::kA ? pack_a(k.length) : pack_b(block.columns.length, k.length);
    }
  }

  void multiply(plan::Range units) {
    ProductDivision::Route route = division_.route_of(units);
    for (std::optional<Block> block = division_.take_block(route); block;) {
      const std::optional<Block> next = division_.take_block(route);
      const plan::Range passes = division_.passes(block->chunk, round_.number);
      for (std::int64_t pass = passes.first; pass < passes.end(); ++pass) {
        if (blocks_.next_a.count != 0) {
          const bool stays = pass + 1 < passes.end() || !next;
          look_ahead_to(stays ? *block : *next,
                        stays ? pass + 1 : division_.passes(next->chunk, round_.number).first);
        }
        run_pass(*block, pass);
      }
      block = next;
    }
  }

  void join(plan::Range units) {
    while (const auto block = division_.take_join(units)) {
      go_to(cursor_, *block, 0);
      data_[ProductBlocks::kCarry] = carry_of(*block);
      sizes_[ProductBlocks::kRows] = block->rows.length;
      sizes_[ProductBlocks::kColumns] = block->columns.length;
      const std::array<void*, 2> ones_and_chunks{cursor_.constants(), data_[ProductBlocks::kCarry]};
      cursor_.call(blocks_.fold, ones_and_chunks.data());
      cursor_.call(blocks_.finish);
    }
  }

 private:
  using Block = ProductDivision::Block;

  static constexpr int kStaggers = 4;

  static int packed_slot(int factor) { return ProductBlocks::kPackedA + factor; }

  void go_to(Cursor& cursor, const Block& block, std::int64_t pass) const {
    const std::int64_t batch = blocks_.extents[kBatch];
    cursor.locate(block.item < batch ? 0 : block.item / batch);
    cursor.move(kBatch, block.item < batch ? block.item : block.item % batch);
    cursor.move(kM, block.rows.first);
    cursor.move(kN, block.columns.first);
    for (int dim = blocks_.pass_dim; pass > 0 && dim < std::ssize(blocks_.extents); ++dim) {
      const bool is_cut = dim == blocks_.pass_dim;
      const std::int64_t count = is_cut ? passes_along_dim_ : blocks_.extents[dim];
      cursor.move(dim, pass % count * (is_cut ? blocks_.pass_length / blocks_.k_unit : 1));
      pass /= count;
    }
  }

  std::byte* copy_of(int factor, const Block& block, std::int64_t pass) const {
    return division_.shares(factor) ? round_.shared + division_.copy_offset(factor, block, pass)
                                    : cursor_.scratch() + blocks_.packings[factor].scratch_offset;
  }

  std::int64_t carried_columns() const { return shares_carry_ ? blocks_.extents[kN] : blocks_.block_columns; }

  std::byte* carry_of(const Block& block) const {
    if (!shares_carry_) return cursor_.scratch() + blocks_.carry_offset;
    return round_.shared + division_.carry_row_offset(block) +
           block.columns.first * size_of(blocks_.carry_dtype);
  }

  // Threads that worked on the same rows at once would prefetch each other's lines of the result.
  std::int64_t first_row_of(const Block& block) const {
    if (stagger_ == 0) return 0;
    return kernels::divide_up(block.rows.length, blocks_.call_rows) * stagger_ / kStaggers *
           blocks_.call_rows;
  }

  // Where a pass reads a row of A from beyond this core's caches.
  void* source_of_a(const Cursor& cursor, const Block& block, std::int64_t pass) const {
    return shares_a_ ? copy_of(Gemm::kA, block, pass) : cursor.data()[ProductBlocks::kA];
  }

  void look_ahead_to(const Block& block, std::int64_t pass) {
    go_to(ahead_, block, pass);
    next_a_ = offset_by(source_of_a(ahead_, block, pass), first_row_of(block) * source_row_bytes_);
  }

  const ProductBlocks::Pass& pass_numbered(std::int64_t pass) const {
    if (blocks_.passes.size() == 1) return blocks_.passes.front();
    return *std::ranges::find(blocks_.passes, blocks_.kind_of_pass(pass), &ProductBlocks::Pass::kind);
  }

  void run_pass(const Block& block, std::int64_t pass) {
    const auto [kind, multiply] = pass_numbered(pass);
    const std::int64_t length = kind.is_short ? blocks_.length_of(pass) : blocks_.pass_length;
    go_to(cursor_, block, pass);
    data_[ProductBlocks::kPackedB] = copy_of(Gemm::kB, block, pass);
    if (blocks_.tiling.packs_b && !division_.shares(Gemm::kB)) pack_b(block.columns.length, length);
    sizes_[ProductBlocks::kColumns] = block.columns.length;

    std::byte* const carry = carry_of(block);
    std::byte* const copy_of_a = copy_of(Gemm::kA, block, pass);
    void* const source = source_of_a(cursor_, block, pass);
    std::int64_t row = first_row_of(block);
    cursor_.move(kM, row);
    for (std::int64_t left = block.rows.length; left > 0;) {
      const std::int64_t rows = sizes_[ProductBlocks::kRows] =
          std::min(block.rows.length - row, blocks_.call_rows);
      const std::int64_t next_row = row + rows < block.rows.length ? row + rows : 0;
      left -= rows;
      data_[ProductBlocks::kCarry] = carry + row * carry_step_;
      data_[ProductBlocks::kPackedA] = copy_of_a + (shares_a_ ? row * source_row_bytes_ : 0);
      // Shared rows of sums are not contiguous, and what lies between them is other threads'.
      data_[ProductBlocks::kNextCarry] = shares_carry_ ? cursor_.scratch() : carry + next_row * carry_step_;
      data_[ProductBlocks::kNextA] = left > 0 ? offset_by(source, next_row * source_row_bytes_) : next_a_;
      if (blocks_.tiling.packs_a && !shares_a_) pack_a(length);
      cursor_.call(multiply);
      if (kind.last && blocks_.finishes_apart) cursor_.call(blocks_.finish);
      if (left > 0) cursor_.move(kM, next_row - std::exchange(row, next_row));
    }
    if (blocks_.needs_totals()) keep_carry_short(block, pass);
  }

  void pack_a(std::int64_t length) { run_packing(Gemm::kA, blocks_.packings[Gemm::kA].kernels, length); }

  void pack_b(std::int64_t columns, std::int64_t length) {
    const ProductBlocks::Packing& packing = blocks_.packings[Gemm::kB];
    const std::int64_t panels = sizes_[ProductBlocks::kWholePanels] = columns / blocks_.tile_columns;
    const std::int64_t whole = panels * blocks_.tile_columns;
    if (whole > 0) run_packing(Gemm::kB, packing.kernels, length);
    if (whole == columns) return;
    move_with_copy(Gemm::kB, kN, whole, whole * packing.index_bytes);
    run_packing(Gemm::kB, packing.edge_kernels, length);
    move_with_copy(Gemm::kB, kN, -whole, -whole * packing.index_bytes);
  }

  void run_packing(int factor, plan::Range kernels, std::int64_t length) {
    const std::int64_t steps = sizes_[ProductBlocks::kSteps] = length / depth_;
    if (steps > 0) cursor_.call(kernels.first);
    if (steps * depth_ == length) return;
    const std::int64_t bytes = steps * blocks_.packings[factor].step_bytes;
    move_with_copy(factor, kK, steps * depth_, bytes);
    cursor_.call(kernels.first + 1);
    move_with_copy(factor, kK, -steps * depth_, -bytes);
  }

  void move_with_copy(int factor, int dim, std::int64_t indices, std::int64_t packed_bytes) {
    cursor_.move(dim, indices);
    data_[packed_slot(factor)] = offset_by(data_[packed_slot(factor)], packed_bytes);
  }

  // After a pass. Moves the carried sums into totals of f64 every so many passes, and back once no later pass
  // of the chunk writes them.
  void keep_carry_short(const Block& block, std::int64_t pass) const {
    const std::int64_t first = block.chunk * blocks_.chunk_passes;
    const std::int64_t done = pass + 1 - first;
    const std::int64_t carried = blocks_.chunks == 1
                                     ? blocks_.pass_count - 1
                                     : std::min(blocks_.chunk_passes, blocks_.pass_count - first);
    if (done > carried || (done < carried && done % kernels::kLongestChain != 0)) return;
    const bool starts = done <= kernels::kLongestChain;
    blocks_.carry_dtype == DType::kF32 ? add_to_totals<float>(block, starts, done == carried)
                                       : add_to_totals<double>(block, starts, done == carried);
  }

  template <class Real>
  void add_to_totals(const Block& block, bool starts, bool ends) const {
    const std::int64_t first_column = shares_carry_ ? block.columns.first : 0;
    void* row = carry_of(block) - first_column * sizeof(Real);
    for (std::int64_t done = 0; done < block.rows.length; ++done) {
      auto* const sums = static_cast<Real*>(row);
      auto* const totals = static_cast<double*>(offset_by(row, blocks_.totals_offset(carried_columns())));
      for (std::int64_t i = first_column; i < first_column + block.columns.length; ++i) {
        totals[i] = (starts ? 0 : totals[i]) + sums[i];
        sums[i] = ends ? static_cast<Real>(totals[i]) : 0;
      }
      row = offset_by(row, sizes_[ProductBlocks::kCarryRowBytes]);
    }
  }

  const ProductRound& round_;
  const ProductBlocks& blocks_ = round_.blocks;
  const ProductDivision& division_ = round_.division;
  Cursor cursor_;
  Cursor ahead_;  // at the pass after this one
  int stagger_;
  void** data_ = cursor_.data();
  std::int64_t* sizes_ = cursor_.sizes();
  std::int64_t depth_ = blocks_.tiling.family->depth;
  std::int64_t passes_along_dim_ = blocks_.passes_along_dim();
  bool shares_carry_ = division_.shares_carry();
  bool shares_a_ = division_.shares(Gemm::kA);
  // With one pass, each call leaves its sums in the same place.
  std::int64_t carry_step_ = blocks_.pass_count > 1 ? blocks_.carry_row_bytes(carried_columns()) : 0;
  std::int64_t source_row_bytes_ = shares_a_ ? blocks_.packings[Gemm::kA].index_bytes
                                             : round_.job.launch.bindings.stride(ProductBlocks::kA, kM);
  void* next_a_ = nullptr;
};

}  // namespace

std::size_t shared_bytes_of(const ProductBlocks& blocks, int threads) {
  return ProductDivision(blocks, threads).shared_bytes();
}

void run_work(const ProductBlocks& blocks, const Job& job) {
  const ProductDivision division(blocks, job.workers.count);
  const Scratch shared(job.workspace, division.shared_bytes());
  for (ProductRound round{job, blocks, division, shared.data(), 0}; round.number < division.rounds();
       ++round.number) {
    parallel_phases(job.workers, division.units(round.number), [&](Share share) {
      ProductWorker worker(round, share.worker);
      const plan::Range units{share.begin, share.end - share.begin};
      if (share.phase == ProductDivision::kPack) return worker.pack(units);
      share.phase == ProductDivision::kMultiply ? worker.multiply(units) : worker.join(units);
    });
  }
}

}  // namespace shapejit::runtime
