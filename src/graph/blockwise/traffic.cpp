// What running block by block saves in traffic with memory, and what it costs in calls and repeated packing.
#include "graph/blockwise/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>

namespace shapejit::graph {
namespace {

constexpr double kCacheLineBytes = 64;
// Scratch past this size may come in fresh pages at each call. Each byte of it counts for several times what
// that takes, so that a little time is given for a lot of memory.
constexpr double kKeptScratchBytes = 64 << 20;
constexpr double kNanosecondsForAByteHeld = 1;
constexpr double kNanosecondsToPackAByte = 0.05;
constexpr double kNanosecondsToDequantizeAByte = 0.05;
// For each further piece of memory that a block touches, since the processor must find the stream again.
constexpr double kNanosecondsForAPiece = 15;

// The memory that some accesses of one buffer touch between them.
struct Hull {
  double sum = 0;  // of their footprints
  double first = HUGE_VAL;
  double end = -HUGE_VAL;

  double bytes() const { return std::clamp(end - first, 0.0, sum); }

  void add(const Hull& other) {
    *this = {sum + other.sum, std::min(first, other.first), std::max(end, other.end)};
  }

  static Hull of(const Stage& stage, const Access& access) {
    auto lowest = static_cast<double>(access.offset);
    double highest = lowest;
    for (std::size_t axis = 0; axis < stage.extents.size(); ++axis) {
      const double reach =
          static_cast<double>(access.strides[axis]) * static_cast<double>(stage.extents[axis] - 1);
      (reach < 0 ? lowest : highest) += reach;
    }
    return {footprint_of(stage, access), lowest * size_of(access.dtype),
            (highest + 1) * size_of(access.dtype)};
  }
};

// A buffer, as it moves from slice to slice.
struct SlicedBuffer {
  int buffer = 0;
  std::int64_t step_bytes = 0;
  Hull hull;
};
using SlicedBuffers = ops::SmallVector<SlicedBuffer, 16>;

Hull& hull_in(SlicedBuffers& list, int buffer, std::int64_t step_bytes) {
  for (SlicedBuffer& each : list | std::views::reverse) {
    if (each.buffer == buffer && each.step_bytes == step_bytes) return each.hull;
  }
  return list.emplace_back(SlicedBuffer{buffer, step_bytes}).hull;
}

double instructions_of(const Stage& stage) {
  const auto points = [](auto extents) {
    return std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies<double>());
  };
  const double own =
      instructions_in(stage.program) + static_cast<double>(stage.reads.size() + stage.writes.size());
  if (!std::holds_alternative<Product>(stage.body)) return own * points(std::span(stage.extents));
  const double width = ir::is_wide(ir::compute_type(stage.reads[0].dtype)) ? 2 : 1;
  return own * points(stage.result_extents()) + width * points(std::span(stage.extents));
}

class Traffic {
 public:
  Traffic(const BlockRun& run, std::span<const SlicedStage> stages, const Costs& costs)
      : costs_(costs), extent_(static_cast<double>(run.extent)) {
    for (const SlicedStage& sliced : stages | std::views::reverse) add(sliced, run);
  }

  double whole() const {
    return computing_ + (fresh_bytes_ + cached_bytes_) * costs_.per_byte(sliced_bytes_ + still_bytes_) +
           holding(local_bytes_);
  }

  double in_blocks(std::int64_t block) const {
    const double part = static_cast<double>(block) / extent_;
    const double from_memory = costs_.per_byte(sliced_bytes_ - local_bytes_ + still_bytes_);
    const double from_cache = costs_.per_byte(part * sliced_bytes_ + still_bytes_);
    // Tiles read a factor from the second-level cache again and again in any case.
    const double each_block = each_block_ + factor_bytes_ * (from_cache - costs_.per_byte(0));
    return computing_ + fresh_bytes_ * from_memory + cached_bytes_ * from_cache +
           std::ceil(1 / part) * each_block + holding(part * local_bytes_);
  }

 private:
  double holding(double bytes) const {
    const double harmless = std::min(kKeptScratchBytes, 2 * static_cast<double>(costs_.l3_bytes));
    return std::max(0.0, bytes - harmless) * kNanosecondsForAByteHeld;
  }

  void add(const SlicedStage& sliced, const BlockRun& run) {
    const Stage& stage = *sliced.stage;
    SlicedBuffers own;
    stage.for_each_access_to_memory([&](const Access& access) {
      Hull& hull = hull_in(own, access.buffer, sliced.step_bytes_of(access));
      if (hull.sum == 0) add_overhead(sliced, access, run);
      hull.add(Hull::of(stage, access));
    });
    each_block_ += Costs::kStage;
    computing_ += costs_.to_compute(instructions_of(stage));
    add_prologues(sliced);
    for (const auto& [buffer, step_bytes, hull] : own) {
      Hull& whole = hull_in(buffers_, buffer, step_bytes);
      const double before = whole.bytes();
      whole.add(hull);
      const double added = whole.bytes() - before;
      (step_bytes == 0 ? still_bytes_ : sliced_bytes_) += added;
      if (step_bytes == 0) continue;
      const bool is_local = std::ranges::count(run.locals, buffer) > 0;
      local_bytes_ += is_local ? added : 0;
      fresh_bytes_ += is_local ? 0 : added;
      cached_bytes_ += hull.bytes() - (is_local ? 0 : added);
    }
  }

  // That of a factor which all blocks share is computed again for each.
  void add_prologues(const SlicedStage& sliced) {
    const auto* product = std::get_if<Product>(&sliced.stage->body);
    for (int side = 0; side < 2 && product != nullptr; ++side) {
      const std::optional<Prologue>& prologue = product->prologues[side];
      if (!prologue) continue;
      const Access& factor = sliced.stage->reads[side];
      const double elements = footprint_of(*sliced.stage, factor) / size_of(factor.dtype);
      const double nanoseconds = costs_.to_compute(instructions_in(prologue->program) * elements);
      (sliced.step_of(factor) == 0 ? each_block_ : computing_) += nanoseconds;
    }
  }

  void add_overhead(const SlicedStage& sliced, const Access& access, const BlockRun& run) {
    const Stage& stage = *sliced.stage;
    const std::int64_t step = std::abs(sliced.step_of(access));
    if (step == 0 && std::holds_alternative<Product>(stage.body) && !access.is_pointwise) {
      const double bytes = footprint_of(stage, access);
      // A small factor is mostly read in place, and arithmetic hides most of the wait for it.
      const bool is_small = 2 * bytes <= static_cast<double>(costs_.l2_bytes);
      factor_bytes_ += bytes / (is_small ? 3 : 1);
      if (!access.format.is_packed()) each_block_ += bytes * kNanosecondsToPackAByte / (is_small ? 8 : 1);
      if (access.format.is_quantized() && !access.format.quantizes_activations)
        each_block_ += bytes * kNanosecondsToDequantizeAByte;
    }
    double pieces = step != 0 ? 1 : 0;
    for (std::size_t axis = 0; axis < stage.extents.size(); ++axis)
      pieces *= std::abs(access.strides[axis]) > step ? static_cast<double>(stage.extents[axis]) : 1;
    const bool is_local = std::ranges::count(run.locals, access.buffer) > 0;
    each_block_ += pieces * kNanosecondsForAPiece / (is_local ? 4 : 1);
  }

  const Costs& costs_;
  double extent_;
  SlicedBuffers buffers_;
  double computing_ = 0;     // nanoseconds
  double fresh_bytes_ = 0;   // that a stage is the first to touch
  double cached_bytes_ = 0;  // that are local, or that an earlier stage has touched
  double sliced_bytes_ = 0;  // in all, the locals among them
  double local_bytes_ = 0;
  double still_bytes_ = 0;   // that every block reads
  double factor_bytes_ = 0;  // those of them that a product reads, which blocks cost a further pass over
  double each_block_ = 0;    // nanoseconds
};

}  // namespace

double footprint_of(const Stage& stage, const Access& access) {
  ops::SmallVector<std::pair<double, double>, 8> loops;  // a stride in bytes, and an extent
  for (std::size_t axis = 0; axis < stage.extents.size(); ++axis) {
    loops.emplace_back(std::abs(static_cast<double>(access.strides[axis])) * size_of(access.dtype),
                       static_cast<double>(stage.extents[axis]));
  }
  std::ranges::sort(loops);
  double run = size_of(access.dtype);  // bytes with no gap of a line
  double runs = 1;
  for (const auto& [stride, extent] : loops) {
    if (stride < run + kCacheLineBytes && runs == 1) {
      run += stride * (extent - 1);
    } else {
      runs *= extent;
    }
  }
  return runs * std::ceil(run / kCacheLineBytes) * kCacheLineBytes;
}

// Blocks are powers of two, so that changing shapes meet few of them.
void choose_block(BlockRun& run, std::span<const SlicedStage> stages, const Costs& costs) {
  const Traffic traffic(run, stages, costs);
  run.whole = traffic.whole();
  run.in_blocks = HUGE_VAL;
  for (std::int64_t block = 1; block < run.extent; block *= 2) {
    const double time = traffic.in_blocks(block);
    if (time >= run.in_blocks) continue;
    run.in_blocks = time;
    run.block = block;
  }
}

}  // namespace shapejit::graph
