#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "plan/launch.hpp"
#include "runtime/cache/routine_cache.hpp"

namespace shapejit::runtime {

inline void* offset_by(void* pointer, std::int64_t bytes) { return static_cast<char*>(pointer) + bytes; }

// One run of a launch.
struct Job {
  const plan::Launch& launch;
  const std::shared_ptr<const Routine>* routines;  // one for each of its kernels
  void* const* buffers;                            // the first element of each, numbered as in graph::Access
  std::byte* shared;
  int threads = 1;
  std::byte* scratch = nullptr;  // of the first thread, then of the next
};

// The loops of each kind of work. They decide nothing but which thread does what.
void run_work(const plan::Strips& strips, const Job& job);
void run_work(const plan::AlignedStrips& strips, const Job& job);
void run_work(const plan::ProductBlocks& blocks, const Job& job);
void run_work(const plan::AttentionBlocks& work, const Job& job);

// The addresses and sizes with which one thread calls a job's kernels.
class Cursor {
 public:
  Cursor(const Job& job, int worker)
      : job_(job),
        scratch_(job.scratch + worker * job.launch.scratch_bytes),
        data_(slots_),
        sizes_(job.launch.sizes.size()) {
    std::ranges::copy(job.launch.sizes, sizes_.begin);
  }

  void** data() const { return data_.begin; }
  std::int64_t* sizes() const { return sizes_.begin; }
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
  // Up to a usual number, they need no allocation.
  template <class T>
  struct Values {
    explicit Values(std::size_t count) : many(count > few.size() ? count : 0) {}  // NOLINT(*-member-init)
    Values(const Values&) = delete;
    Values& operator=(const Values&) = delete;
    ~Values() = default;

    std::array<T, 64> few;
    std::vector<T> many;
    T* begin = many.empty() ? few.data() : many.data();
  };

  void* start_of(int buffer) const {
    if (buffer == plan::Bindings::kScratch) return scratch_;
    if (buffer == plan::Bindings::kShared) return job_.shared;
    return const_cast<std::uint64_t*>(
        job_.launch.constants.data());  // NOLINT(*-const-cast): they are only read
  }

  const Job& job_;
  const plan::Bindings& bindings_ = job_.launch.bindings;
  std::size_t slots_ = bindings_.starts.size();
  std::byte* scratch_;
  Values<void*> data_;
  Values<std::int64_t> sizes_;
};

}  // namespace shapejit::runtime
