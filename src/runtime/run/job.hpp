#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "ir/positions.hpp"
#include "plan/launch.hpp"
#include "runtime/cache/routine_cache.hpp"
#include "runtime/threads/parallel.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

inline void* offset_by(void* pointer, std::int64_t bytes) { return static_cast<char*>(pointer) + bytes; }

// One run of a launch.
struct Job {
  const plan::Launch& launch;
  const std::shared_ptr<const Routine>* routines;  // one for each of its kernels
  void* const* buffers;                            // the first element of each, numbered as in graph::Access
  std::byte* shared;
  Workspace& workspace;
  Workers workers;
  std::byte* scratch = nullptr;  // of the first thread, then of the next
};

// What the threads of a product take from the workspace together, beside their own scratch.
std::size_t shared_bytes_of(const plan::ProductBlocks& blocks, int threads);

// The loops of each kind of work. They decide nothing but which thread does what.
void run_work(const plan::Strips& strips, const Job& job);
void run_work(const plan::AlignedStrips& strips, const Job& job);
void run_work(const plan::ProductBlocks& blocks, const Job& job);
void run_work(const plan::ProductGrid& grid, const Job& job);
void run_work(const plan::AttentionBlocks& work, const Job& job);

// The addresses and sizes with which one thread calls a job's kernels.
class Cursor {
 public:
  // A thread has up to this many at once, each with a number of its own.
  static constexpr int kMostAtOnce = 2;

  Cursor(const Job& job, int worker, int number = 0)  // NOLINT(*-member-init): few_ is filled as it is used
      : job_(job), scratch_(job.scratch + worker * thread_bytes(job.launch)) {
    const std::size_t spilled = spilled_bytes(job.launch);
    void* const memory = spilled == 0 ? few_.data() : scratch_ + job.launch.scratch_bytes + number * spilled;
    data_ = static_cast<void**>(memory);
    sizes_ = reinterpret_cast<std::int64_t*>(data_ + slots_);
    std::ranges::copy(job.launch.sizes, sizes_);
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() = default;

  // A thread's scratch: the launch's, and then room for cursors that are too long for the stack.
  static std::size_t thread_bytes(const plan::Launch& launch) {
    return launch.scratch_bytes + kMostAtOnce * spilled_bytes(launch);
  }

  void** data() const { return data_; }
  std::int64_t* sizes() const { return sizes_; }
  std::byte* scratch() const { return scratch_; }
  void* constants() const { return start_of(plan::Bindings::kConstants); }
  void call(std::int64_t kernel) const { call(kernel, data()); }
  void call(std::int64_t kernel, void* const* addresses) const {
    (*job_.routines[kernel])(addresses, sizes());
  }

  // Goes to the start of the work for a point of the outer loops, in row-major order.
  void locate(std::int64_t point) {
    for (std::size_t slot = 0; slot < slots_; ++slot) {
      const auto [buffer, offset] = bindings_.starts[slot];
      data()[slot] = offset_by(buffer >= 0 ? job_.buffers[buffer] : start_of(buffer), offset);
    }
    for (int dim = bindings_.dims() - 1; point > 0; --dim) {
      const std::int64_t extent = bindings_.outer_extents[dim - bindings_.work_dims];
      move(dim, point % extent);
      point /= extent;
    }
  }

  void move(int dim, std::int64_t indices) const {
    if (indices == 0) return;
    for (std::size_t slot = 0; slot < slots_; ++slot)
      data()[slot] = offset_by(data()[slot], indices * bindings_.stride(slot, dim));
  }

 private:
  static constexpr std::size_t kFewBytes = 1024;

  static std::size_t spilled_bytes(const plan::Launch& launch) {
    const std::size_t bytes =
        launch.bindings.starts.size() * sizeof(void*) + launch.sizes.size() * sizeof(std::int64_t);
    return bytes <= kFewBytes ? 0 : Workspace::taken_by(bytes);
  }

  void* start_of(int buffer) const {
    if (buffer == plan::Bindings::kPositions) return ir::positions_origin();
    if (buffer == plan::Bindings::kScratch) return scratch_;
    if (buffer == plan::Bindings::kShared) return job_.shared;
    return const_cast<std::uint64_t*>(
        job_.launch.constants.data());  // NOLINT(*-const-cast): they are only read
  }

  const Job& job_;
  const plan::Bindings& bindings_ = job_.launch.bindings;
  std::size_t slots_ = bindings_.starts.size();
  std::byte* scratch_;
  void** data_;
  std::int64_t* sizes_;
  alignas(std::int64_t) std::array<std::byte, kFewBytes> few_;
};

}  // namespace shapejit::runtime
