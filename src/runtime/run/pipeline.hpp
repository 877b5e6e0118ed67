#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "plan/launch.hpp"
#include "runtime/cache/routine_cache.hpp"
#include "runtime/run/block_loop.hpp"

namespace shapejit::runtime {

// All that a call does, as one call of generated code: entry(data, sizes).
struct DirectCall {
  kernels::Entry entry = nullptr;
  const std::int64_t* sizes = nullptr;
};

// The planned stages of a call, with their routines and their temporaries. It runs on many threads at once.
class Pipeline {
 public:
  Pipeline() = default;
  // The routines are those of every launch's kernels, in order.
  Pipeline(const graph::Schedule& schedule, std::size_t operands, std::vector<plan::StagePlan> stages,
           std::vector<std::shared_ptr<const Routine>> routines, Tallies tallies = {});

  // It points into its own lists, which a move leaves where they are.
  Pipeline(Pipeline&&) = default;
  Pipeline& operator=(Pipeline&&) = default;
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = default;

  // `data` holds the address of each operand's first element. Throws IndexError for an index that it
  // computes.
  void run(void* const* data, Workspace workspace = {}) const;
  // What it takes from a workspace, to use up to so many threads.
  std::size_t workspace_bytes(int threads) const;
  // Its entry is null unless that is all that run() does.
  DirectCall direct_call() const;

  std::span<const plan::StagePlan> stages() const { return stages_; }
  std::span<const std::shared_ptr<const Routine>> routines() const { return routines_; }
  // About how long it takes on one thread.
  double nanoseconds() const { return nanoseconds_; }

 private:
  void lay_out(const graph::Schedule& schedule);
  void run_stages(void* const* buffers, Workspace& workspace, Crew* crew) const;
  void run_stages_together(void* const* buffers, Workspace& workspace) const;

  std::vector<plan::StagePlan> stages_;
  std::vector<std::shared_ptr<const Routine>> routines_;
  Tallies tallies_;
  std::vector<graph::IndexCheck> index_checks_;
  std::size_t operands_ = 0;
  std::vector<BlockLoop> loops_;
  Stages last_;                                 // after all of those
  std::vector<std::size_t> temporary_offsets_;  // into scratch, after the addresses of all buffers
  std::size_t scratch_bytes_ = 0;
  double nanoseconds_ = 0;
  SharedWork shared_work_;
};

}  // namespace shapejit::runtime
