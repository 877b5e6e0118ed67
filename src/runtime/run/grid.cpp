#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "runtime/run/job.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

using plan::ProductGrid;

// Which copies a thread's scratch holds. That outlasts a share, so that the next one need not pack them
// again.
struct Copies {
  std::array<std::int64_t, 2> numbers{-1, -1};
};

// One thread's way through a share of the cells.
class GridWorker {
 public:
  GridWorker(const ProductGrid& grid, const Job& job, Share share)
      : grid_(grid), job_(job), cursor_(job, share.worker) {
    cursor_.locate(share.begin);
    for (std::size_t loop = extents_.size(); loop-- > 0; share.begin /= extents_[loop])
      index_[loop] = share.begin % extents_[loop];
  }

  void run_cell() {
    const ProductGrid::Kernels& kernels = kernels_here();
    for (const int factor : {0, 1}) {
      if (kernels.packs[factor] != ProductGrid::kNoKernel) pack(factor, kernels.packs[factor]);
    }
    std::array<std::int64_t, kernels::Tile::kMostTapDims> skipped{};
    for (int clip = 0; clip < std::ssize(grid_.clips); ++clip) {
      const auto& [window, taps] = grid_.clips[clip];
      const ir::Window::Span inside = window.taps_at(index_[window.axis], taps);
      cursor_.sizes()[clip] = inside.length();
      cursor_.move(clip, skipped[clip] = inside.first);
    }
    cursor_.call(kernels.multiply);
    for (int clip = 0; clip < std::ssize(grid_.clips); ++clip) cursor_.move(clip, -skipped[clip]);
  }

  // There must be a next cell.
  void step() {
    for (auto loop = static_cast<int>(extents_.size()) - 1;; --loop) {
      const int dim = job_.launch.bindings.work_dims + loop;
      if (++index_[loop] < extents_[loop]) return cursor_.move(dim, 1);
      cursor_.move(dim, 1 - std::exchange(index_[loop], 0));
    }
  }

 private:
  // A stage's axes, and those for groups, panels and windows with one index.
  static constexpr std::size_t kMostLoops = kMaxRank + 8;

  const ProductGrid::Kernels& kernels_here() const {
    std::size_t kind = 0;
    for (const auto& [loop, ends] : grid_.cuts)
      kind = kind * ends.size() + (std::ranges::upper_bound(ends, index_[loop]) - ends.begin());
    return grid_.kinds[kind];
  }

  void pack(int factor, int kernel) const {
    std::int64_t wanted = 0;
    for (const int loop : grid_.loops_of_copies[factor]) wanted = wanted * extents_[loop] + index_[loop];
    std::int64_t& held = reinterpret_cast<Copies*>(cursor_.scratch())->numbers[factor];
    if (std::exchange(held, wanted) != wanted) cursor_.call(kernel);
  }

  const ProductGrid& grid_;
  const Job& job_;
  Cursor cursor_;
  const std::vector<std::int64_t>& extents_ = job_.launch.bindings.outer_extents;
  std::array<std::int64_t, kMostLoops> index_{};
};

}  // namespace

void run_work(const ProductGrid& grid, const Job& job) {
  for (int worker = 0; worker < job.workers.count && grid.packs; ++worker)
    std::construct_at(reinterpret_cast<Copies*>(job.scratch + worker * Cursor::thread_bytes(job.launch)));
  parallel_for(job.workers, job.launch.bindings.outer_points(), [&](Share share) {
    GridWorker worker(grid, job, share);
    for (std::int64_t cell = share.begin; cell < share.end; ++cell) {
      if (cell > share.begin) worker.step();
      worker.run_cell();
    }
  });
}

}  // namespace shapejit::runtime
