// Counts the instructions that the generator will write for a few steps of K, and prices them.
#include "plan/contraction/lanes_cost.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "kernels/patch.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;

constexpr std::int64_t kLongBatch = 64;  // matrices

// Over all of K.
struct GatherCounts {
  double gathers = 0;
  double loads = 0;
  double split_loads = 0;
  double shuffles = 0;
  double permutes = 0;
  double merges = 0;
  double inserts = 0;
  double indices = 0;
};

kernels::PointStrides point_strides(const Strided& operand) {
  return {operand.strides[kBatch].value, operand.strides[kM].value, operand.strides[kN].value};
}

bool stays_in_chunks(const x86::Windows& windows, int count, int element_bytes) {
  const int per_chunk = x86::kChunkBytes / std::max(4, element_bytes);
  for (int lane = 0; lane < count; ++lane) {
    if (windows.map[lane] != lane / per_chunk * per_chunk + windows.map[lane % per_chunk]) return false;
    if (windows.map[lane] / per_chunk != lane / per_chunk) return false;
  }
  return true;
}

// Such windows are the same for every step. Others move along with the step, and keep their indices.
bool lies_on_grid(const x86::Windows& windows, x86::Readable span, std::int64_t window_bytes) {
  return std::all_of(windows.starts.begin(), windows.starts.begin() + windows.count, [&](std::int64_t start) {
    return (start - span.begin) % window_bytes == 0 || start + window_bytes >= span.end;
  });
}

class GatherCounter {
 public:
  GatherCounter(const Gemm& gemm, const kernels::Tile& tile, std::span<const kernels::Patch> patches,
                const x86::Target& target)
      : gemm_(gemm), tile_(tile), patches_(patches), target_(target) {}

  GatherCounts count() && {
    for (const int operand : {Gemm::kA, Gemm::kB})
      count_factor(gemm_.loops.operands[operand], operand == Gemm::kA ? kM : kN);
    return counts_;
  }

 private:
  void count_factor(const Strided& factor, int dim) {
    const auto& strides = factor.strides;
    // What the whole batch shares is permuted only once, but may have to wait on the stack.
    if (strides[kBatch] == 0 && gemm_.extent(kBatch) >= 2L * tile_.items) {
      const std::int64_t held = std::ssize(patches_) * k_;
      counts_.loads += static_cast<double>(std::max<std::int64_t>(0, held - target_.vector_registers() / 2));
      return;
    }
    const int size = size_of(factor.dtype);
    span_ = kernels::block_span({tile_.items, gemm_.extent(dim), k_},
                                {strides[kBatch].value, strides[dim].value, strides[kK].value}, size);
    shared_windows_ = 0;
    for (int sample = 0; sample < samples_; ++sample) {
      const std::int64_t step = k_ * (2 * sample + 1) / (2L * samples_);
      for (std::size_t i = 0; i < patches_.size(); ++i) {
        if (i % kernels::Tile::lane_sums_at_once(target_) == 0) gathered_.clear();
        const x86::Offsets offsets = patches_[i].known_offsets(point_strides(factor), step * strides[kK]);
        if (std::ranges::find(gathered_, offsets) == gathered_.end())
          count_gather(gathered_.emplace_back(offsets), size);
      }
    }
    const std::int64_t all_windows =
        kernels::divide_up(span_.end - span_.begin, std::int64_t{tile_.lanes} * size);
    counts_.loads += std::min(shared_windows_, static_cast<double>(all_windows));
  }

  void count_gather(const x86::Offsets& offsets, int size) {
    const x86::Gather gather = x86::plan_gather(offsets, size, tile_.lanes, target_.avx512(), span_);
    const double steps = static_cast<double>(k_) / samples_;  // that it stands for
    counts_.gathers += steps;
    counts_.shuffles += steps * (gather.shuffles + (size < 4 ? 1 : 0));
    if (gather.kind != x86::Gather::Kind::kWindows) {
      counts_.loads += steps * (1 + gather.shuffles);
      counts_.inserts += steps * gather.shuffles;
      return;
    }
    const int windows = gather.windows.count;
    const bool is_on_grid = lies_on_grid(gather.windows, span_, std::int64_t{tile_.lanes} * size);
    (is_on_grid ? shared_windows_ : counts_.split_loads) += steps * windows;
    counts_.merges += steps * (windows - 1);
    if (stays_in_chunks(gather.windows, offsets.count, size)) return;
    counts_.permutes += steps * gather.shuffles;
    counts_.indices += (is_on_grid ? steps : 1.0 / samples_) * (target_.avx512() ? gather.shuffles : windows);
  }

  const Gemm& gemm_;
  const kernels::Tile& tile_;
  std::span<const kernels::Patch> patches_;
  const x86::Target& target_;
  std::int64_t k_ = gemm_.extent(kK);
  // Steps of K that are looked at. A longer search would cost a lone product more than it could gain.
  int samples_ = static_cast<int>(std::min<std::int64_t>(k_, gemm_.items() >= kLongBatch ? 3 : 1));
  x86::Readable span_;
  std::vector<x86::Offsets> gathered_;
  double shared_windows_ = 0;
  GatherCounts counts_;
};

double storing_cycles(const Strided& c, const kernels::Patch& patch, int lanes, const x86::Target& target,
                      const TileCosts& costs) {
  const int size = size_of(c.dtype);
  const x86::Offsets offsets = patch.known_offsets(point_strides(c), 0);
  const int pieces = std::popcount(static_cast<unsigned>(patch.count));
  const double contiguous =
      costs.lanes_store + costs.lanes_part_store * (target.avx512() ? std::min(1, pieces - 1) : pieces - 1);
  if (offsets.has_stride(size)) return contiguous;
  const x86::Windows windows = x86::cover_with_windows(offsets, size, lanes, {});
  if (windows.count == 1 && windows.lengths[0] == patch.count) return contiguous + costs.lanes_scatter;
  const int moves = x86::chunk_moves(offsets, size);
  return costs.lanes_scatter *
         (target.avx512() && windows.count > 0 ? std::min(moves, 2 * windows.count) : moves);
}

}  // namespace

double lanes_cycles(const Gemm& gemm, const kernels::Tile& tile, const Machine& machine) {
  const x86::Target& target = machine.target;
  const TileCosts& costs = machine.core->costs_for(target);
  const auto patches = kernels::flat_patches(tile.items, static_cast<int>(gemm.extent(kM)),
                                             static_cast<int>(gemm.extent(kN)), tile.columns);
  const GatherCounts counts = GatherCounter(gemm, tile, patches, target).count();
  const auto fmas = static_cast<double>(std::ssize(patches) * gemm.extent(kK));
  const double reloads = std::max(0.0, counts.indices - target.vector_registers() / 2.0);
  const double load_slots = counts.loads + reloads + (1 + costs.lanes_split_slot) * counts.split_loads;
  const double busiest = std::max({costs.lanes_shuffle * counts.shuffles,
                                   (counts.shuffles + fmas) / costs.lanes_pipes, fmas / 2, load_slots / 2});
  double cycles = static_cast<double>(gemm.summed_items()) *
                  (busiest + costs.lanes_fma * fmas + costs.lanes_gather * counts.gathers +
                   costs.lanes_load * counts.loads + costs.lanes_split_load * counts.split_loads +
                   costs.lanes_permute * counts.permutes + costs.lanes_merge * counts.merges +
                   costs.lanes_insert * counts.inserts + costs.lanes_index * counts.indices +
                   costs.lanes_reload * reloads);
  for (const kernels::Patch& patch : patches)
    cycles += storing_cycles(gemm.c(), patch, tile.lanes, target, costs);
  return (cycles + costs.lanes_start) / tile.items;
}

}  // namespace shapejit::plan
