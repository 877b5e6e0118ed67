#include "runtime/run/block_loop.hpp"

#include <algorithm>

#include "runtime/run/job.hpp"
#include "runtime/scratch.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {

BlockLoop::BlockLoop(const graph::Schedule& schedule, const graph::BlockRun& run,
                     const plan::TemporaryPlaces& places, Stages before, Stages& remaining)
    : before_(before),
      whole_(remaining.take(run.stages)),
      rest_(remaining.take(run.has_rest() ? run.stages : 0)),
      whole_blocks_(run.extent / run.block),
      blocks_(kernels::divide_up(run.extent, run.block)),
      nanoseconds_(whole_.nanoseconds() * static_cast<double>(whole_blocks_) + rest_.nanoseconds()) {
  const std::vector<plan::Window> windows = plan::windows_of(schedule, run);
  const std::size_t start = whole_pages(windows.size() * sizeof(void*));
  for (const plan::Window& window : windows) {
    const bool is_local = std::ranges::count(run.locals, window.buffer) > 0;
    sources_.push_back({window, is_local, is_local ? start + places.offset_of(window.buffer) : 0});
  }
  scratch_bytes_ = start + whole_pages(places.local_bytes);
}

std::size_t BlockLoop::stage_bytes(int threads) const {
  return std::max(whole_.workspace_bytes(threads), rest_.workspace_bytes(threads));
}

std::size_t BlockLoop::workspace_bytes(int threads) const {
  const auto side_by_side = static_cast<std::size_t>(std::min<std::int64_t>(threads, blocks_));
  return std::max({before_.workspace_bytes(threads), scratch_bytes_ + stage_bytes(threads),
                   side_by_side * (scratch_bytes_ + stage_bytes(1))});
}

// Threads take whole blocks, unless they would finish sooner by dividing each stage of one block after
// another.
int BlockLoop::threads_for_blocks(int threads) const {
  constexpr std::size_t kMostScratchBytes = std::size_t{64} << 20U;  // for all threads
  const auto with_scratch =
      static_cast<int>(std::clamp<std::size_t>(kMostScratchBytes / scratch_bytes_, 1, threads));
  const double by_blocks =
      whole_.nanoseconds() * static_cast<double>(kernels::divide_up(blocks_, with_scratch));
  const double by_stages = nanoseconds_ / threads + static_cast<double>(blocks_ * std::ssize(whole_.plans)) *
                                                        plan::kMinParallelNanoseconds;
  return by_blocks <= by_stages ? static_cast<int>(std::min<std::int64_t>(with_scratch, blocks_)) : 1;
}

// Whether it is one job or one for each stage depends on the threads, so both count.
void BlockLoop::add_jobs_to(SharedWork& work) const {
  before_.add_jobs_to(work);
  before_.add_readings_to(work);
  whole_.add_jobs_to(work);
  work.add(nanoseconds_);
}

void BlockLoop::run(void* const* buffers, Workspace& workspace, Crew* crew) const {
  before_.run(buffers, workspace, crew);
  const JobThreads team(nanoseconds_, workspace, crew);
  int threads = threads_for_blocks(team.size());
  if (workspace.is_lent() && threads > 1) {
    const std::size_t each = scratch_bytes_ + stage_bytes(1);
    while (threads > 1 && !workspace.has_room_for(threads * each)) --threads;
  }
  const Scratch scratch(workspace, threads * scratch_bytes_);
  Crew* const idle_crew = threads == 1 ? crew : nullptr;
  parallel_for({threads, crew}, blocks_, [&](Share share) {
    Workspace own = workspace.share_of(share.worker, threads);
    std::byte* const locals = scratch.data() + share.worker * scratch_bytes_;
    for (std::int64_t block = share.begin; block < share.end; ++block)
      (block < whole_blocks_ ? whole_ : rest_)
          .run(windows_of(block, buffers, locals), own, idle_crew, threads);
  });
}

void** BlockLoop::windows_of(std::int64_t block, void* const* buffers, std::byte* scratch) const {
  auto* const windows = reinterpret_cast<void**>(scratch);
  std::ranges::transform(sources_, windows, [&](const Source& source) {
    if (source.is_local) return offset_by(scratch, static_cast<std::int64_t>(source.offset));
    const auto [buffer, step_bytes] = source.window;
    return offset_by(buffer == graph::Access::kPositions ? ir::positions_origin() : buffers[buffer],
                     block * step_bytes);
  });
  return windows;
}

}  // namespace shapejit::runtime
