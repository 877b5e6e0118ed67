#include "plan/contraction/grid/traffic.hpp"

#include <algorithm>
#include <cmath>

#include "plan/estimates.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::kLineBytes;

// The cycles that fetching adds to the arithmetic, which hides a part of it. These are rounded from a
// least-squares fit to the times of random contractions on Zen 5, each in several tilings.
struct Fetching {
  double each_line;
  double each_run;  // before the processor has found the stream

  double operator()(double lines, double run_lines) const {
    return lines * (each_line + each_run / run_lines);
  }
};
// Into the first, the second and the third cache.
constexpr std::array<Fetching, 3> kReading{{{0.35, 1}, {0.7, 0.5}, {6, 7}}};
constexpr std::array<Fetching, 3> kWriting{{{1.1, 0}, {1, 2}, {0.5, 1}}};
// No arithmetic hides any of packing.
constexpr Fetching kCopyingFromL3{5, 1};
constexpr Fetching kCopyingFromMemory{8, 2};

constexpr double kMostStreamsFollowed = 32;
// A cache starts to lose lines well before it is full.
constexpr std::array kUsableParts{0.8, kUsablePartOfL2, 0.5};

double elements_in(const Summation& work, int factor, const Box& box) {
  double elements = 1;
  for (int dim = 0; dim < work.loops.rank(); ++dim)
    elements *= work.stride(factor, dim) != 0 ? real(box[dim]) : 1;
  return elements;
}

}  // namespace

GridTraffic::GridTraffic(const Setting& setting)
    : setting_(&setting),
      box_(box_of_one_result(setting.work)),
      streams_(setting.work.loops.operands.size()) {
  for (const int dim : {kBatch, kM, kN}) {
    const int along = setting.tiling.dims[dim];
    if (along == Loops::kUnit) continue;
    box_[along] = std::min(setting.work.extent(along), setting.tiling.tile_extents()[dim]);
    results_ *= real(box_[along]);
  }
  for (Stream& stream : streams_) stream.is_held.fill(true);
  const Summation& work = setting.work;
  for (int dim = work.kept; dim < work.loops.rank(); ++dim) box_[dim] = 1;
  measure(1);
  for (int dim = work.loops.rank() - 1; dim >= work.kept; --dim) {
    box_[dim] = work.extent(dim);
    measure(real(box_[dim]));
  }
  // The other operands are touched once, after the sums.
  for (int operand = work.factors; operand < std::ssize(streams_); ++operand)
    streams_[operand] = {.is_held = {true, true, true}};
  measure(1);
}

// Tiles read a packed factor's copy, which is dense. Its source is counted with the packing.
Footprint GridTraffic::footprint_of(int operand) const {
  const auto& [work, footprints, tiling, machine, copies, caches_left] = *setting_;
  if (!is_packed(operand)) return footprints.of(operand, box_);
  return {elements_in(work, operand, box_) * work.sum_bytes() / kLineBytes, 1};
}

void GridTraffic::measure(double repeats) {
  const auto& [work, footprints, tiling, machine, copies, caches_left] = *setting_;
  const std::array capacities{real(machine.l1_bytes), real(machine.l2_bytes), real(machine.l3_bytes)};
  const std::array periods{real(kernels::kPageBytes), capacities[1] / kWaysOfL2};
  std::array<double, kCaches> in_use{};
  for (int operand = 0; operand < std::ssize(streams_); ++operand) {
    Stream& stream = streams_[operand];
    const Footprint footprint = footprint_of(operand);
    if (stream.may_lengthen && (footprint.runs <= kMostStreamsFollowed || stream.fetched[0] == 0))
      stream.run_lines = footprint.lines / footprint.runs;
    stream.may_lengthen &= footprint.runs <= kMostStreamsFollowed;
    for (int cache = 0; cache < kCaches; ++cache) {
      stream.fetched[cache] = stream.is_held[cache] ? footprint.lines : stream.fetched[cache] * repeats;
      in_use[cache] += footprint.bytes();
      if (cache == kCaches - 1 || !stream.is_held[cache] || is_packed(operand)) continue;
      const double in_a_set = footprint.lines / footprints.sets_of(operand, box_, periods[cache]);
      stream.is_held[cache] = in_a_set <= kUsableParts[cache] * capacities[cache] / periods[cache];
    }
  }
  for (int cache = 0; cache < kCaches; ++cache) {
    for (Stream& stream : streams_)
      stream.is_held[cache] &= in_use[cache] <= kUsableParts[cache] * capacities[cache];
  }
}

GridTraffic GridTraffic::around(int dim, std::int64_t extent) const {
  GridTraffic outer = *this;
  if (extent == box_[dim]) return outer;
  const double repeats = real(extent) / real(box_[dim]);
  outer.box_[dim] = extent;
  outer.results_ *= repeats;
  outer.measure(repeats);
  for (const int factor : {0, 1}) {
    if (!is_packed(factor)) continue;
    const bool moves_on = setting_->work.stride(factor, dim) != 0 && extent > setting_->copies[factor][dim];
    if (double& copies = outer.streams_[factor].copies; moves_on || copies > 1) copies *= repeats;
  }
  return outer;
}

// For one copy, with its source in the cache.
double GridTraffic::cycles_to_pack(int factor) const {
  const auto& [work, footprints, tiling, machine, copies, caches_left] = *setting_;
  const Box& box = copies[factor];
  const int along = work.stride(factor, tiling.dims[kN]) != 0 ? tiling.dims[kN] : work.loops.rank() - 1;
  const int closest = work.closest_dim(factor, 0, work.loops.rank());
  const double lanes = real(machine.target.vector_bytes() / work.sum_bytes());
  double each_vector = lanes;  // gathered
  if (closest != Loops::kUnit && box[closest] > 1 &&
      work.stride(factor, closest) == work.element_bytes(factor))
    each_vector = closest == along ? 0.5 : 1 + lanes / 8;
  if (const graph::Prologue* prologue = work.prologues[factor])
    each_vector += graph::instructions_in(prologue->program) / 2;
  return kCyclesOfACall + elements_in(work, factor, box) / std::min(lanes, real(box[along])) * each_vector;
}

double GridTraffic::cycles() const {
  const auto& [work, footprints, tiling, machine, copies, caches_left] = *setting_;
  double cycles = tiling.cycles * results_ / work.results();
  for (int operand = 0; operand < std::ssize(streams_); ++operand) {
    const Stream& stream = streams_[operand];
    std::array fetched = stream.fetched;
    if (is_packed(operand)) {
      const Footprint source = footprints.of(operand, copies[operand]);
      const double run_lines = source.lines / source.runs;
      cycles += stream.copies * (cycles_to_pack(operand) + kCopyingFromL3(source.lines, run_lines));
      if (caches_left == kCaches) cycles += kCopyingFromMemory(footprints.of(operand, box_).lines, run_lines);
      // A new copy is in the cache.
      fetched = {fetched[0], std::max(0.0, fetched[1] - stream.copies * source.lines), 0};
    }
    for (int cache = 0; cache < caches_left; ++cache)
      cycles += (operand >= work.output ? kWriting : kReading)[cache](fetched[cache], stream.run_lines);
  }
  return cycles;
}

}  // namespace shapejit::plan
