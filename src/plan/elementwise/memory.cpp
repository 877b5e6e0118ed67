#include "plan/elementwise/memory.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "plan/elementwise/walk.hpp"

namespace shapejit::plan {
namespace {

using kernels::Elementwise;
using kernels::kLineBytes;
using kernels::Operand;

// Far enough ahead to cover memory's latency, and to cross the page ends at which the processor's own
// prefetcher stops.
constexpr int kPrefetchElements = 512;

bool stores_vectors(const Elementwise& kernel) {
  return kernel.target.isa != x86::Isa::kNone &&
         std::ranges::all_of(kernel.outputs(), &Operand::is_contiguous);
}

// Whether every whole vector of an output is aligned if its first one is.
bool stays_aligned(const Elementwise& kernel, const Strided& output) {
  const int walked = kernel.first_walked();
  const std::span strides = std::span(output.strides).last(kernel.extents.size());
  const auto keeps_alignment = [](std::int64_t stride) { return stride % kLineBytes == 0; };
  if (!std::ranges::all_of(strides.first(walked), keeps_alignment)) return false;
  switch (kernel.walk) {
    case Elementwise::Walk::kRows:
      return true;
    case Elementwise::Walk::kFlat:
    case Elementwise::Walk::kItems:
      return keeps_alignment(kernel.block_extent * strides[walked]);
    case Elementwise::Walk::kTiles:
      return keeps_alignment(strides[walked]);
    default:
      return false;
  }
}

// A flat block of whole vectors may still end inside a cache line.
void widen_block_to_lines(Elementwise& kernel, Strips& strips) {
  constexpr int kMostDoublings = 3;

  if (kernel.walk != Elementwise::Walk::kFlat && kernel.walk != Elementwise::Walk::kItems) return;
  const int walked = kernel.first_walked();
  const int doublings = std::countr_zero(unsigned{kLineBytes}) -
                        std::countr_zero(static_cast<std::uint64_t>(
                            kernel.block_extent * kernel.operands.back().strides[walked].constant()));
  if (doublings <= 0 || doublings > kMostDoublings || kernel.extents[walked] != Strips::kCount) return;
  kernel.block_extent <<= doublings;
  strips.granule = kernel.block_extent;
}

void prefetch_along_rows(Elementwise& kernel) {
  for (const Operand& operand : kernel.operands) {
    const auto& strides = operand.strides;
    const bool runs_on = !operand.is_positions &&
                         !kernel.program.gathers_from(kernel.prefetch_bytes.size()) &&
                         operand.is_contiguous() && (strides.size() == 1 || strides.end()[-2] != 0);
    kernel.prefetch_bytes.push_back(runs_on ? kPrefetchElements * size_of(operand.dtype) : 0);
  }
}

// Loads that pass through one buffer at several shifts do not look like streams to the processor.
bool reads_a_stencil(const Loops& loops) {
  constexpr int kFewestShifts = 5;
  return std::ranges::any_of(loops.operands, [&](const Strided& operand) {
    const auto is_shifted = [&](const Strided& other) {
      return other.buffer == operand.buffer && other.is_contiguous();
    };
    return std::ranges::count_if(loops.operands, is_shifted) >= kFewestShifts;
  });
}

// Whether some operand's rows or columns fall into only a few of a cache's sets.
bool crowds_cache_sets(const Loops& loops) {
  constexpr std::int64_t kCrowdedStride = 8 * kLineBytes;
  return std::ranges::any_of(loops.operands, [](const Strided& operand) {
    return std::ranges::any_of(std::span(operand.strides).last(2), [](std::int64_t stride) {
      return stride != 0 && stride % kCrowdedStride == 0;
    });
  });
}

// From memory, tiles read and write too many streams for the processor to follow. They go down narrow slabs
// instead, and each band prefetches the next. A slow third-level cache needs the same, but takes wider slabs.
void plan_tiles(Elementwise& kernel, const Loops& loops, std::int64_t bytes, const Machine& machine) {
  constexpr int kSlabBytes = 256;  // of an output's row: longer slabs touch more pages than the TLB holds
  constexpr int kWideSlab = 512;   // columns
  const int band = kernel.band_rows();
  if (kernel.walk != Elementwise::Walk::kTiles || loops.extents.end()[-2] <= band) return;
  const bool wide =
      machine.core->streaming.has_slow_l3 && bytes > 2 * machine.l2_bytes && !crowds_cache_sets(loops);
  if (!wide && 2 * bytes <= machine.l3_bytes) return;
  const int slab =
      wide ? kWideSlab : std::max(kLineBytes, kSlabBytes / size_of(kernel.operands.back().dtype));
  if (loops.extents.back() > slab + slab / 2) kernel.slab_columns = slab;
  for (const Operand& operand : kernel.operands)
    kernel.prefetch_bytes.push_back(operand.is_positions ? 0 : band * operand.strides[kernel.first_walked()]);
}

// Of one contiguous run. A bool is not copied, but made 0 or 1.
bool is_plain_copy(const Elementwise& kernel) {
  const DType dtype = kernel.operands.front().dtype;
  return kernel.extents.size() == 1 && dtype != DType::kBool && !kernel.operands.front().is_positions &&
         std::ranges::all_of(kernel.operands, &Operand::is_contiguous) &&
         kernel.program == ir::copy_program(dtype, dtype, kernel.program.features);
}

// Where the caches set the pace, narrower vectors at a higher clock are faster.
bool prefers_half_vectors(const Loops& loops, std::int64_t bytes, const Machine& machine, int work) {
  if (!machine.core->slows_for_wide_vectors || !machine.target.avx512() || bytes <= machine.l1_bytes)
    return false;
  const bool is_plain = std::ranges::all_of(loops.operands, [](const Strided& operand) {
    return size_of(operand.dtype) >= 4 && (operand.strides.back() == 0 || operand.is_contiguous());
  });
  // The instructions that the wait for one operand hides.
  const int hidden_work = bytes > machine.l2_bytes ? 5 : 2;
  return is_plain && work <= hidden_work * std::ssize(loops.operands);
}

}  // namespace

std::int64_t bytes_of(const Loops& loops) {
  double total = 0;
  for (const Strided& operand : loops.operands) {
    double bytes = operand.is_positions ? 0 : size_of(operand.dtype);
    for (int dim = 0; dim < loops.rank(); ++dim)
      bytes *= static_cast<double>(operand.strides[dim] != 0 ? loops.extents[dim].value : 1);
    total += bytes;
  }
  return static_cast<std::int64_t>(std::min(total, 0x1p62));
}

bool has_long_plain_runs(const Loops& loops, int dim) {
  return dim >= 0 && loops.extents[dim] >= kLongRow &&
         std::ranges::all_of(loops.operands, [&](const Strided& operand) {
           return operand.reach == 0 && (operand.strides[dim] == 0 || operand.is_contiguous_along(dim));
         });
}

double speedup_of_plain_runs(const ir::Program& program, std::int64_t bytes, const Machine& machine) {
  const auto is_slow = [](const ir::Instruction& each) {
    return each.op == ir::Op::kDiv || each.op == ir::Op::kSqrt;
  };
  const bool is_light =
      work_of(program) <= kLightProgram && std::ranges::none_of(program.instructions, is_slow);
  return is_light && bytes <= machine.l2_bytes ? machine.core->streaming.plain_speedup : 1;
}

void plan_stores(AlignedStrips& strips, Elementwise& kernel, const Loops& loops, const Machine& machine) {
  if (!stores_vectors(kernel)) return;
  const std::int64_t bytes = bytes_of(loops);
  if (machine.core->streaming.gains_from_bypassing_caches && bytes > machine.l3_bytes) {
    widen_block_to_lines(kernel, strips);
    strips.may_stream =
        std::ranges::all_of(std::span(loops.operands).subspan(strips.first_output),
                            [&](const Strided& output) { return stays_aligned(kernel, output); });
  }
  strips.copies_bytes = !strips.may_stream && is_plain_copy(kernel);
  const bool waits_for_caches = kernel.walk == Elementwise::Walk::kRows &&
                                work_of(kernel.program) - std::ssize(kernel.inputs()) <= kLightProgram &&
                                bytes > machine.l1_bytes;
  strips.aligns = !kernel.has_tiles() && kernel.extents[kernel.first_walked()] == Strips::kCount &&
                  (strips.may_stream || waits_for_caches);
}

void plan_fetching(Elementwise& kernel, const Loops& loops, const Machine& machine) {
  if (!stores_vectors(kernel)) return;
  const std::int64_t bytes = bytes_of(loops);
  if (kernel.has_tiles()) return plan_tiles(kernel, loops, bytes, machine);
  if (kernel.walk != Elementwise::Walk::kRows) return;
  const bool is_followed = machine.core->streaming.follows_plain_streams && !reads_a_stencil(loops);
  if (bytes > machine.l2_bytes && !is_followed) prefetch_along_rows(kernel);
  kernel.half_vectors = prefers_half_vectors(loops, bytes, machine, work_of(kernel.program));
}

}  // namespace shapejit::plan
