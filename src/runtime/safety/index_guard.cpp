#include "runtime/safety/index_guard.hpp"

#include <shapejit/error.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>
#include <type_traits>

#include "ir/dtypes.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

// Indices that a thread takes at a time. It is also a trip count for which compilers vectorize at -O2.
constexpr std::int64_t kIndicesTogether = 256;
constexpr double kNanosecondsForAByte = 0.04;

template <class Integer>
class IndexScan {
 public:
  IndexScan(const graph::IndexCheck& check, const void* buffer)
      : check_(check),
        first_(static_cast<const char*>(buffer) + check.indices.offset * kSize),
        lowest_(static_cast<Bits>(std::max<std::int64_t>(check.lowest, kLeast))),
        span_(static_cast<Bits>(std::min<std::uint64_t>(check.end - 1, kMost) - lowest_)) {}

  void run(const Workspace& workspace) const {
    const std::int64_t count = ops::element_count(check_.extents);
    std::atomic<bool> is_sound = true;
    const auto scan = [&](Share share) {
      if (!are_in_range(share.begin * kIndicesTogether, std::min(count, share.end * kIndicesTogether)))
        is_sound.store(false, std::memory_order_relaxed);
    };
    const std::int64_t units = kernels::divide_up(count, kIndicesTogether);
    const JobThreads team(kNanosecondsForAByte * static_cast<double>(count * kSize), workspace);
    team.size() == 1 ? scan({0, units}) : parallel_for(team.size(), units, scan);
    if (!is_sound.load(std::memory_order_relaxed)) refuse();
  }

 private:
  using Bits = std::make_unsigned_t<Integer>;
  static constexpr std::int64_t kSize = sizeof(Integer);
  static constexpr std::int64_t kLeast = std::numeric_limits<Integer>::min();  // NOLINT(*-signed-char-misuse)
  static constexpr std::uint64_t kMost = std::numeric_limits<Integer>::max();

  static Integer index_at(const char* address) {
    Integer index = 0;
    std::memcpy(&index, address, kSize);
    return index;
  }

  // Not 0 for an index that is out of range. SSE2 cannot compare 64 bits, but there the span is under 2^63.
  Bits excess_of(Integer index) const {
    const auto above = static_cast<Bits>(static_cast<Bits>(index) - lowest_);
    if constexpr (kSize == 8) return (above | (span_ - above)) >> 63U;
    return above > span_ ? 1 : 0;
  }

  // Of the element that a walk through the extents meets at that step.
  const char* address_of(std::int64_t step) const {
    std::int64_t offset = 0;
    for (std::size_t dim = check_.extents.size(); step > 0; step /= check_.extents[dim]) {
      --dim;
      offset += step % check_.extents[dim] * check_.indices.strides[dim];
    }
    return first_ + offset * kSize;
  }

  bool are_in_range(std::int64_t step, std::int64_t end) const {
    const std::int64_t stride = check_.indices.strides.back() * kSize;
    const std::int64_t run = check_.extents.back();
    Bits excess = 0;
    while (step < end) {
      const char* next = address_of(step);
      std::int64_t left = std::min(end - step, step == 0 ? run : run - step % run);
      step += left;
      for (; stride == kSize && left >= kIndicesTogether; left -= kIndicesTogether) {
        for (std::int64_t i = 0; i < kIndicesTogether; ++i) excess |= excess_of(index_at(next + i * kSize));
        next += kIndicesTogether * kSize;
      }
      for (std::int64_t i = 0; i < left; ++i) excess |= excess_of(index_at(next + i * stride));
    }
    return excess == 0;
  }

  void refuse() const {
    for (std::int64_t step = 0; step < ops::element_count(check_.extents); ++step) {
      const Integer index = index_at(address_of(step));
      if (excess_of(index) != 0) throw IndexError(fmt::format("{}{}{}", check_.before, +index, check_.after));
    }
  }

  const graph::IndexCheck& check_;
  const char* first_;
  Bits lowest_;
  Bits span_;  // from that to the highest
};

template <class Signed>
void scan_indices(const graph::IndexCheck& check, const void* buffer, const Workspace& workspace) {
  is_signed(check.indices.dtype) ? IndexScan<Signed>(check, buffer).run(workspace)
                                 : IndexScan<std::make_unsigned_t<Signed>>(check, buffer).run(workspace);
}

}  // namespace

void check_indices(const graph::IndexCheck& check, void* const* buffers, const Workspace& workspace) {
  const void* const buffer = buffers[check.indices.buffer];
  switch (size_of(check.indices.dtype)) {
    case 1:
      return scan_indices<std::int8_t>(check, buffer, workspace);
    case 2:
      return scan_indices<std::int16_t>(check, buffer, workspace);
    case 4:
      return scan_indices<std::int32_t>(check, buffer, workspace);
    default:
      return scan_indices<std::int64_t>(check, buffer, workspace);
  }
}

}  // namespace shapejit::runtime
