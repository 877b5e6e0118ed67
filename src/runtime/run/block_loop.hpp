#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "plan/buffers.hpp"
#include "runtime/run/stages.hpp"

namespace shapejit::runtime {

// Runs the stages of a graph::BlockRun for each of its blocks.
class BlockLoop {
 public:
  // Takes the run's stages from the front of `remaining`. `before` are those since the previous run.
  BlockLoop(const graph::Schedule& schedule, const graph::BlockRun& run, const plan::TemporaryPlaces& places,
            Stages before, Stages& remaining);

  // Each is of the stages before it too.
  void run(void* const* buffers, Workspace& workspace, Crew* crew) const;
  void add_jobs_to(SharedWork& work) const;
  std::size_t workspace_bytes(int threads) const;
  double nanoseconds() const { return before_.nanoseconds() + nanoseconds_; }

 private:
  struct Source {
    plan::Window window;
    bool is_local = false;
    std::size_t offset = 0;  // of a local, in a thread's scratch
  };

  std::size_t stage_bytes(int threads) const;
  int threads_for_blocks(int threads) const;
  void** windows_of(std::int64_t block, void* const* buffers, std::byte* scratch) const;

  Stages before_;
  Stages whole_;
  Stages rest_;
  std::int64_t whole_blocks_;
  std::int64_t blocks_;
  std::vector<Source> sources_;
  std::size_t scratch_bytes_ = 0;  // for each thread: the windows' addresses, then the locals
  double nanoseconds_;
};

}  // namespace shapejit::runtime
