#include "plan/contraction/tile_cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "kernels/patch.hpp"

namespace shapejit::plan {

namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;

constexpr double kFmaLatency = 4;  // cycles
constexpr double kMemoryBytesPerCycle = 6;

// The shuffles that it takes to bring one vector from memory, or to put it there.
double shuffles_to_move(const Strided& operand, std::int64_t across, std::int64_t along, int lanes) {
  const int size = size_of(operand.dtype);
  const double converting = size < 4 ? 0.75 : 0;
  if (along == size || along == 0) return converting;
  if (across == size) return converting + (lanes * std::max(size, 4) > 32 ? 2.5 : 2);
  return std::min<double>(lanes, 1 + real(std::abs(along) / size));
}

}  // namespace

TileCost::TileCost(const Gemm& gemm, const Machine& machine)
    : gemm_(gemm),
      machine_(machine),
      costs_(machine.core->costs),
      m_(gemm.extent(kM)),
      n_(gemm.extent(kN)),
      k_(gemm.sum_length()),
      full_lanes_(machine.target.vector_bytes() / gemm.sum_bytes()),
      b_is_large_(real(k_) * real(n_) * gemm.sum_bytes() > real(machine.l2_bytes) / 4) {}

double TileCost::operator()(const Tiling& tiling) const {
  switch (tiling.tile.kind) {
    case kernels::Tile::Kind::kDot:
      return dot_cycles(tiling);
    case kernels::Tile::Kind::kLanes:
      return lanes_cycles(tiling);
    default:
      return outer_cycles(tiling) + packing_cycles(tiling);
  }
}

double TileCost::least_outer_cycles() const {
  // A square tile that fills the registers needs the fewest loads for each FMA.
  const double each_fma = 0.5 + costs_.load * 2 / std::sqrt(machine_.target.vector_registers());
  const Strided& c = gemm_.c();
  const double each_store =
      costs_.store + (n_ > 1 && kernels::is_transposed(c.dtype, c.strides[kM], c.strides[kN])
                          ? 2 * costs_.store_shuffle
                          : 0);
  const double gain = size_of(gemm_.b().dtype) < 4 ? std::ranges::max(costs_.step_gain) : 1;
  return real(m_) * real(divide_up(n_, full_lanes_)) * (real(k_) * each_fma / gain + each_store);
}

bool TileCost::splits_lines(int lanes) const {
  return !gemm_.b_format.is_packed() &&
         gemm_.b().strides[kK] % (std::int64_t{lanes} * size_of(gemm_.b().dtype)) != 0;
}

bool TileCost::a_is_scattered() const {
  const std::int64_t step = std::abs(gemm_.a().strides[kK]);
  if (machine_.core->streaming.follows_long_strides && step % 256 != 0) return false;
  return step >= kernels::kLineBytes && real(step) * real(gemm_.extent(kK)) > real(8 * machine_.l1_bytes);
}

double TileCost::slots(int lanes) const {
  return machine_.core->halves_wide_vectors && lanes * gemm_.sum_bytes() > 32 ? 2 : 1;
}

double TileCost::latency(const kernels::Tile& tile, double steps) const {
  return kFmaLatency / tile.ways * std::min(1.0, steps / costs_.overlapped_steps);
}

// Sums `cycles(rows, columns)` over the tiles that cover the result.
template <class Cycles>
double TileCost::over_tiles(const kernels::Tile& tile, const Cycles& cycles) const {
  const auto strip = [&](std::int64_t height) {
    const auto rest = static_cast<int>(n_ % tile.columns);
    return real(n_ / tile.columns) * cycles(real(height), tile.columns) +
           (rest != 0 ? cycles(real(height), rest) : 0);
  };
  return real(m_ / tile.rows) * strip(tile.rows) + (m_ % tile.rows != 0 ? strip(m_ % tile.rows) : 0);
}

double TileCost::outer_cycles(const Tiling& tiling) const {
  const kernels::Tile& tile = tiling.tile;
  const Strided& b = gemm_.b();
  const Strided& c = gemm_.c();
  const double slot = slots(tile.lanes);
  const double b_shuffles =
      tiling.packs_b ? 0 : shuffles_to_move(b, b.strides[kK], gemm_.b_column_stride(), tile.lanes);
  const bool b_splits =
      !tiling.packs_b && gemm_.b_column_stride() == size_of(b.dtype) && splits_lines(tile.lanes);
  const double a_shuffles =
      tiling.packs_a || tiling.family->depth > 1 || size_of(gemm_.a().dtype) >= 4 ? 0 : 1.5;
  const double a_miss = !tiling.packs_a && a_is_scattered() ? kernels::kLineBytes / kMemoryBytesPerCycle : 0;
  const int row_group = tile.rows == 1 ? 1 : ir::is_wide(gemm_.sum_type) ? 2 : 4;
  const double part_filled = real(kernels::round_up(tile.rows, row_group)) / tile.rows;
  const double c_shuffles =
      n_ == 1 ? 0 : shuffles_to_move(c, tile.rows > 1 ? c.strides[kM].value : 0, c.strides[kN], tile.lanes);
  const double c_cycles = costs_.store + costs_.store_shuffle * part_filled * part_filled * c_shuffles;
  const double passes = real(divide_up(gemm_.extent(kK), tiling.block_length));
  // Rows that lie a power of two apart can use only some of the cache's sets.
  const std::int64_t tile_bytes = std::int64_t{tile.columns} * gemm_.sum_bytes();
  const std::int64_t row_footprint = tiling.packs_b || !machine_.core->feels_l1_conflicts
                                         ? tile_bytes
                                         : std::max(tile_bytes, std::gcd(b.strides[kK].value, 4096));

  // Each step takes a line of a column-major A, of which a tile uses a part.
  const bool a_misses_l1 = machine_.core->feels_l1_conflicts && !tiling.packs_a &&
                           std::abs(gemm_.a().strides[kK]) >= kernels::kLineBytes &&
                           gemm_.bytes_of(Gemm::kA) > machine_.l1_bytes;
  const bool panel_fits_l1 = !b_is_large_ && k_ * (row_footprint + (a_misses_l1 ? kernels::kLineBytes : 0)) <=
                                                 machine_.l1_bytes * 3 / 4;
  // Every strategy reads a large B from memory once. Left whole, each further row of tiles reads it again.
  const bool rereads_memory = b_is_large_ && tiling.residence == Residence::kWhole && m_ > tile.rows;
  const double b_element_cycles = (tiling.packs_b ? gemm_.sum_bytes() : size_of(b.dtype)) /
                                  (rereads_memory ? kMemoryBytesPerCycle : costs_.l2_bytes_per_cycle);
  return over_tiles(tile, [&](double height, int columns) {
    const int whole = columns / tile.lanes;
    const int tail = columns % tile.lanes;
    const double vectors = slot * whole + (tail != 0 ? slots(tail) : 0);
    const double fmas = height * vectors;
    const double loads = height + vectors;
    const double shuffles =
        vectors * b_shuffles +
        slot * height *
            (a_shuffles + (columns > tile.lanes && slot > 1 && height > 2 ? costs_.broadcast : 0));
    const double arithmetic =
        std::max({fmas / 2, loads / 2, latency(tile, real(k_)), costs_.shuffle_alone * shuffles}) +
        costs_.load * loads + costs_.shuffle * shuffles + (b_splits ? costs_.split_load * vectors : 0) +
        a_miss;
    const double streaming =
        std::max(columns, full_lanes_) * b_element_cycles * (panel_fits_l1 ? height / real(m_) : 1) +
        (a_misses_l1 ? kernels::kLineBytes / costs_.l2_bytes_per_cycle : 0);
    const bool stores_parts = tail != 0 && !std::has_single_bit(static_cast<unsigned>(tail));
    const double storing = fmas * (c_cycles + 3 * (passes - 1)) +
                           (stores_parts ? costs_.part_store * height : 0) +
                           costs_.crowd * std::max(0.0, fmas - 8 * slot);
    return real(k_) * std::max(arithmetic, streaming + 0.1 * arithmetic) /
               costs_.step_gain[static_cast<std::size_t>(tiling.family->step)] +
           storing + passes * costs_.tile_start;
  });
}

double TileCost::packing_cycles(const Tiling& tiling) const {
  double cycles = 0;
  if (tiling.packs_b) {
    const bool shared = gemm_.b().strides[kBatch] == 0 && tiling.residence == Residence::kWhole;
    cycles += (pack_cycles(gemm_.b(), kN, b_is_large_) +
               costs_.pack_start / real(std::min<std::int64_t>(8, gemm_.items()))) /
              (shared ? real(gemm_.extent(kBatch)) : 1);
  }
  if (tiling.packs_a) {
    const double column_blocks =
        tiling.residence == Residence::kBlocked
            ? real(n_) * real(tiling.block_length) * gemm_.sum_bytes() / (real(machine_.l2_bytes) / 2)
            : 1;
    cycles += pack_cycles(gemm_.a(), kM, gemm_.bytes_of(Gemm::kA) > machine_.l2_bytes / 2) *
                  std::max(1.0, column_blocks) +
              costs_.pack_start;
  }
  return cycles;
}

double TileCost::pack_cycles(const Strided& factor, kernels::MatmulDim dim, bool from_memory) const {
  const bool is_a = dim == kM;
  const double vectors =
      is_a ? real(m_) * real(divide_up(k_, full_lanes_)) : real(divide_up(n_, full_lanes_)) * real(k_);
  const double shuffles =
      shuffles_to_move(factor, factor.strides[is_a ? dim : kK], factor.strides[is_a ? kK : dim], full_lanes_);
  return vectors * (slots(full_lanes_) * (costs_.pack_move + costs_.pack_shuffle * shuffles) +
                    (from_memory ? full_lanes_ * size_of(factor.dtype) / kMemoryBytesPerCycle : 0));
}

double TileCost::dot_cycles(const Tiling& tiling) const {
  const kernels::Tile& tile = tiling.tile;
  const int size = size_of(gemm_.a().dtype);
  const double slot = slots(tile.lanes);
  const double steps = real(gemm_.summed_items() * divide_up(gemm_.extent(kK), tile.lanes));
  // Rows of A that outgrow the first-level cache come from the second for every tile.
  const bool a_fits_l1 = m_ * k_ * size <= machine_.l1_bytes * 3 / 4;
  const bool splits = gemm_.b().strides[kN] % (std::int64_t{tile.lanes} * size) != 0;
  return over_tiles(tile, [&](double height, int width) {
    const double loads = slot * (height + width) * (size < 4 ? 2 : 1);
    const double step = std::max({slot * height * width / 2, loads / 2, latency(tile, steps)}) +
                        (costs_.dot_load + (splits ? costs_.dot_split_load : 0)) * loads;
    const double streaming = a_fits_l1 ? 0 : height * tile.lanes * size / costs_.l2_bytes_per_cycle;
    const double rereading = tile.rows < m_ ? (b_is_large_ ? 0.5 : costs_.dot_reread) * slot * width : 0;
    return steps * (std::max(step, streaming) + costs_.dot_miss * streaming + rereading) +
           slot * costs_.dot_crowd * std::max(0.0, height * width - 16) +
           slot * height * (costs_.dot_result * width + costs_.dot_row) + costs_.dot_start;
  });
}

double TileCost::lanes_cycles(const Tiling& tiling) const {
  const kernels::Tile& tile = tiling.tile;
  const auto patches =
      kernels::flat_patches(tile.items, static_cast<int>(m_), static_cast<int>(n_), tile.columns);
  double shuffles = 0;
  double loads = 0;
  int indices = 0;
  for (const auto& [factor, dim] : {std::pair(&gemm_.a(), kM), std::pair(&gemm_.b(), kN)}) {
    const auto& strides = factor->strides;
    const int size = size_of(factor->dtype);
    const x86::Readable span =
        kernels::block_span({tile.items, gemm_.extent(dim), gemm_.extent(kK)},
                            {strides[kBatch].value, strides[dim].value, strides[kK].value}, size);
    x86::Offsets previous;
    for (const kernels::Patch& patch : patches) {
      const x86::Offsets offsets = patch.known_offsets(
          {strides[kBatch].value, strides[kM].value, strides[kN].value}, gemm_.extent(kK) / 2 * strides[kK]);
      if (offsets == previous) continue;
      previous = offsets;
      const x86::Gather gather = x86::plan_gather(offsets, size, tile.lanes, machine_.target.avx512(), span);
      shuffles += gather.shuffles + (size < 4 ? 1 : 0);
      loads += 1 + (gather.kind == x86::Gather::Kind::kChunks ? gather.shuffles : 0.5 * gather.windows.count);
      indices += gather.windows.count;
    }
  }
  const double fmas = real(std::ssize(patches));
  const double pipes = machine_.target.avx512() ? costs_.lanes_pipes : 3;
  const double step = std::max({costs_.lanes_shuffle * shuffles, (shuffles + fmas) / pipes, loads / 2}) +
                      costs_.lanes_load * loads + costs_.lanes_index * indices +
                      (indices * k_ > machine_.target.vector_registers() ? costs_.lanes_reload * indices : 0);
  const bool dense = gemm_.c().strides[kM] == n_ * gemm_.c().strides[kN] || m_ == 1 || n_ == 1;
  const double stores = costs_.lanes_store * fmas *
                        (!dense                       ? tile.lanes
                         : tile.columns == tile.lanes ? 1
                                                      : 2);
  return (slots(tile.lanes) * (real(k_) * step + stores) + costs_.lanes_start) / tile.items;
}

}  // namespace shapejit::plan
