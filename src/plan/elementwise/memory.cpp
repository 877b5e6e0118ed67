#include "plan/elementwise/memory.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace shapejit::plan {
namespace {

using kernels::Elementwise;
using kernels::kLineBytes;
using kernels::Operand;

// Far enough ahead to cover memory's latency, and to cross the page ends at which the processor's own
// prefetcher stops.
constexpr int kPrefetchElements = 512;

std::span<const Operand> outputs_of(const Elementwise& kernel) {
  return std::span(kernel.operands).subspan(kernel.program.inputs.size());
}

bool is_contiguous(const Operand& operand) { return operand.strides.back() == size_of(operand.dtype); }

// Whether every whole vector of an output is aligned if its first one is.
bool stays_aligned(const Elementwise& kernel, const Operand& output) {
  const int walked = kernel.first_walked();
  const auto keeps_alignment = [](std::int64_t stride) {
    return kernels::slot_of_stride(stride) < 0 && stride % kLineBytes == 0;
  };
  if (!std::all_of(output.strides.begin(), output.strides.begin() + walked, keeps_alignment)) return false;
  switch (kernel.walk) {
    case Elementwise::Walk::kRows:
      return true;
    case Elementwise::Walk::kFlat:
    case Elementwise::Walk::kItems:
      return keeps_alignment(kernel.block_extent * output.strides[walked]);
    case Elementwise::Walk::kTiles:
      return keeps_alignment(output.strides[walked]);
    default:
      return false;
  }
}

// A flat block of whole vectors may still end inside a cache line.
void widen_block_to_lines(ElementwisePlan& plan) {
  constexpr int kMostDoublings = 3;
  Elementwise& kernel = plan.kernel;
  if (kernel.walk != Elementwise::Walk::kFlat && kernel.walk != Elementwise::Walk::kItems) return;
  const int walked = kernel.first_walked();
  const int doublings = std::countr_zero(unsigned{kLineBytes}) -
                        std::countr_zero(static_cast<std::uint64_t>(kernel.block_extent *
                                                                    kernel.operands.back().strides[walked]));
  if (doublings <= 0 || doublings > kMostDoublings || kernel.extents[walked] != kernels::kCount) return;
  kernel.block_extent <<= doublings;
  plan.granule = kernel.block_extent;
}

void prefetch_along_rows(Elementwise& kernel) {
  for (const Operand& operand : kernel.operands) {
    const auto& strides = operand.strides;
    const bool runs_on = is_contiguous(operand) && (strides.size() == 1 || strides.end()[-2] != 0);
    kernel.prefetch_bytes.push_back(runs_on ? kPrefetchElements * strides.back() : 0);
  }
}

// Whether some operand's rows or columns fall into only a few of a cache's sets.
bool crowds_cache_sets(const Loops& loops) {
  constexpr std::int64_t kCrowdedStride = 8 * kLineBytes;
  return std::ranges::any_of(loops.operands, [](const Operand& operand) {
    return std::ranges::any_of(std::span(operand.strides).last(2), [](std::int64_t stride) {
      return stride != 0 && stride % kCrowdedStride == 0;
    });
  });
}

// From memory, tiles read and write too many streams for the processor to follow. They go down narrow panels
// instead, and each band prefetches the next. Intel's third-level cache is slow enough to need the same, but
// takes wider panels.
void plan_tiles(Elementwise& kernel, const Loops& loops, std::int64_t bytes, const Machine& machine) {
  constexpr int kPanelBytes = 256;  // of an output's row: longer panels touch more pages than the TLB holds
  constexpr int kWidePanel = 512;   // columns
  const int band = kernel.band_rows();
  if (kernel.walk != Elementwise::Walk::kTiles || loops.extents.end()[-2] <= band) return;
  const bool wide = !machine.zen && bytes > 2 * machine.l2_bytes && !crowds_cache_sets(loops);
  if (!wide && 2 * bytes <= machine.l3_bytes) return;
  const int panel =
      wide ? kWidePanel : std::max(kLineBytes, kPanelBytes / size_of(kernel.operands.back().dtype));
  if (loops.extents.back() > panel + panel / 2) kernel.panel_columns = panel;
  for (const Operand& operand : kernel.operands)
    kernel.prefetch_bytes.push_back(band * operand.strides[kernel.first_walked()]);
}

// Where the caches set the pace, narrower vectors at a higher clock are faster.
bool prefers_half_vectors(const Loops& loops, std::int64_t bytes, const Machine& machine, int work) {
  const bool plain = std::ranges::all_of(loops.operands, [](const Operand& operand) {
    return size_of(operand.dtype) >= 4 && (operand.strides.back() == 0 || is_contiguous(operand));
  });
  return machine.skylake_server && machine.target.avx512() && plain && bytes > machine.l1_bytes &&
         work <= (bytes > machine.l2_bytes ? 5 : 2) * std::ssize(loops.operands);
}

}  // namespace

std::int64_t bytes_of(const Loops& loops) {
  double total = 0;
  for (const Operand& operand : loops.operands) {
    double bytes = size_of(operand.dtype);
    for (int dim = 0; dim < loops.rank(); ++dim)
      bytes *= static_cast<double>(operand.strides[dim] != 0 ? loops.extents[dim] : 1);
    total += bytes;
  }
  return static_cast<std::int64_t>(std::min(total, 0x1p62));
}

void plan_memory(ElementwisePlan& plan, const Loops& loops, const Machine& machine, int work) {
  Elementwise& kernel = plan.kernel;
  if (!kernel.can_generate() || !std::ranges::all_of(outputs_of(kernel), is_contiguous)) return;
  const std::int64_t bytes = bytes_of(loops);
  const bool past_caches = !plan.direct && !machine.skylake_server && bytes > machine.l3_bytes;
  if (past_caches) widen_block_to_lines(plan);
  plan.may_stream = past_caches && std::ranges::all_of(outputs_of(kernel), [&](const Operand& output) {
                      return stays_aligned(kernel, output);
                    });
  if (kernel.has_tiles()) return plan_tiles(kernel, loops, bytes, machine);

  const bool along_rows = kernel.walk == Elementwise::Walk::kRows;
  plan.aligns = kernel.extents[kernel.first_walked()] == kernels::kCount &&
                (plan.may_stream || (along_rows && work <= kLightProgram && bytes > machine.l1_bytes));
  if (!along_rows) return;
  if (bytes > machine.l2_bytes && !machine.zen) prefetch_along_rows(kernel);
  kernel.half_vectors = prefers_half_vectors(loops, bytes, machine, work);
}

}  // namespace shapejit::plan
