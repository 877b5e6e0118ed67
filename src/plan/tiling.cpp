// The cost model counts cycles on a core that starts two FMAs, two loads, one shuffle and one store in each.
#include "plan/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "kernels/patch.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::Operand;
using Kind = kernels::Matmul::Tiling;

constexpr double kFmaLatency = 4;         // cycles
constexpr double kTileStartCycles = 12;   // leaving one loop over K and entering the next
constexpr double kPackStartCycles = 150;  // scratch memory and one more call
constexpr double kL2BytesPerCycle = 20;
constexpr double kMemoryBytesPerCycle = 6;

double real(std::int64_t value) { return static_cast<double>(value); }

// What bringing one vector from memory, or putting it there, costs beyond a plain move.
double strided_cycles(const Operand& operand, std::int64_t across, std::int64_t along, int lanes) {
  const int size = size_of(operand.dtype);
  const double converting = size < 4 ? 0.75 : 0;
  if (along == size || along == 0) return converting;
  if (across == size) return converting + (lanes * std::max(size, 4) > 32 ? 2.5 : 2);
  return std::min<double>(lanes, 1 + real(std::abs(along) / size));
}

int ways_for(int accumulators, std::int64_t steps) {
  // Splitting a short sum costs more in the merge than it saves, as the next tile overlaps it anyway.
  const int wanted = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(1, 8 / accumulators))));
  return steps >= 8L * wanted ? wanted : 1;
}

// Enough of K in one pass to hide the loop, and all of a short K.
int unroll_for(int fmas_each_step, std::int64_t steps, int ways, bool repeated) {
  const int budget = static_cast<int>(
      repeated ? tune("BUDGET", 96) : 32);  // FMAs in a pass; a lone small product should compile fast
  if (steps * fmas_each_step <= (repeated ? tune("FULL", 3 * budget) : budget))
    return static_cast<int>(kernels::round_up(steps, ways));
  return std::max(
      ways,
      static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(budget / fmas_each_step, 1, 8)))));
}

class TilingSearch {
 public:
  TilingSearch(const Gemm& gemm, const Machine& machine)
      : gemm_(gemm),
        machine_(machine),
        m_(gemm.extent(kM)),
        n_(gemm.extent(kN)),
        k_(gemm.sum_length()),
        full_lanes_(static_cast<int>(tune("VB", machine.target.vector_bytes())) / gemm.sum_bytes()),
        registers_(machine.target.vector_registers()),
        repeated_(gemm.items() >= 4 || real(gemm.items()) * real(m_) * real(n_) * real(k_) > 64 * 64 * 64),
        b_is_large_(real(k_) * real(n_) * gemm.sum_bytes() > real(machine.l2_bytes) / 4) {
    // Emulated multiplications and conversions need registers of their own.
    if (!ir::is_float(gemm.sum_type)) registers_ = std::max(5, registers_ - 3);
    best_.cycles = std::numeric_limits<double>::infinity();
  }

  Tiling run() {
    if (gemm_.panel_columns != 0) {
      const int lanes = std::min(gemm_.panel_columns, full_lanes_);
      try_in_place(lanes, gemm_.panel_columns / lanes);
      return best_;
    }
    const int lanes = std::min(lanes_for(n_), streaming_lanes());
    const Operand& b = gemm_.b();
    const bool b_is_ideal =
        b.strides[kN] == gemm_.sum_bytes() && size_of(b.dtype) >= 4 && !b_is_large_ && !splits_lines(lanes);
    for (int width = 1; width <= std::min<std::int64_t>(divide_up(n_, lanes), m_ <= 2 ? 16 : 7); ++width) {
      if (tune("NV", 0) != 0 && width != tune("NV", 0)) continue;
      if (tune("PACKB", 0) != 1) try_in_place(lanes, width);
      if (tune("PACKB", !b_is_ideal))
        try_outer(lanes, width, true, b_is_large_ ? Residence::kBlocked : Residence::kWhole);
    }
    try_dot();
    try_lanes();
    return best_;
  }

 private:
  int lanes_for(std::int64_t count) const {
    return static_cast<int>(
        std::clamp<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)), 4, full_lanes_));
  }

  // One row uses each element of B once, so memory sets the pace, and a higher clock counts for more than
  // width.
  int streaming_lanes() const {
    const double b_bytes = real(gemm_.items()) * real(n_) * real(k_) * gemm_.sum_bytes();
    const bool streams =
        m_ == 1 && n_ * k_ >= 1024 && b_bytes > real(4 * machine_.l1_bytes) && size_of(gemm_.b().dtype) >= 4;
    return machine_.skylake_server && streams && tune("YMM", 1) ? 32 / gemm_.sum_bytes() : full_lanes_;
  }

  void consider(Tiling tiling) {
    if (tune("KIND", -1) >= 0 && static_cast<int>(tiling.kind) != tune("KIND", -1)) tiling.cycles *= 100;
    if (tiling.cycles < best_.cycles) best_ = tiling;
  }

  // Sums `cycles(rows, columns)` over the tiles that cover the result.
  template <class Cycles>
  double over_tiles(int rows, int columns, const Cycles& cycles) const {
    const auto strip = [&](std::int64_t height) {
      return real(n_ / columns) * cycles(real(height), columns) +
             (n_ % columns != 0 ? cycles(real(height), static_cast<int>(n_ % columns)) : 0);
    };
    return real(m_ / rows) * strip(rows) + (m_ % rows != 0 ? strip(m_ % rows) : 0);
  }

  // Whether most vectors of B, read in place, straddle two cache lines.
  bool splits_lines(int lanes) const {
    return gemm_.panel_columns == 0 &&
           gemm_.b().strides[kK] % (std::int64_t{lanes} * size_of(gemm_.b().dtype)) != 0;
  }

  // Whether the steps along a row of A are so long and so many that they defeat the caches and the TLB.
  bool a_is_scattered() const {
    const std::int64_t step = std::abs(gemm_.a().strides[kK]);
    return step >= kernels::kLineBytes && real(step) * real(gemm_.extent(kK)) > real(8 * machine_.l1_bytes);
  }

  void try_in_place(int lanes, int width) {
    if (!b_is_large_ || gemm_.b_column_stride() != size_of(gemm_.b().dtype))
      return try_outer(lanes, width, false, Residence::kWhole);
    // To stream B, the cache must hold A's share of each block.
    if (m_ <= machine_.l2_bytes / (gemm_.panel_columns != 0 ? 8192 : 6144))
      return try_outer(lanes, width, false, Residence::kStreamed);
    try_outer(lanes, width, false, gemm_.panel_columns != 0 ? Residence::kBlocked : Residence::kWhole);
  }

  std::int64_t block_length_for(const Tiling& tiling) const {
    const Residence residence = tiling.residence;
    const std::int64_t k = gemm_.extent(kK);
    // Long enough to hide the carried sums, and short enough to leave a block of B room for a few panels.
    std::int64_t most = std::max<std::int64_t>(2, tune("KC", machine_.l1_bytes / 8 / gemm_.sum_bytes()));
    // A column-major A is packed many rows at a time, to use whole lines of it.
    if (tiling.packs_a && gemm_.a().strides[kK] != size_of(gemm_.a().dtype))
      most = std::max<std::int64_t>(2, most / tune("AKC", 4));
    // Rows of B in place each have a page of their own, and may all fall into the same sets of the cache.
    if (residence == Residence::kStreamed && gemm_.panel_columns == 0)
      most = std::min<std::int64_t>(most, tune("SKC", m_ <= 8 ? 32 : 64));
    return residence == Residence::kWhole || k <= most
               ? k
               : even_block(k, most, std::min<std::int64_t>(16, most / 2 * 2));
  }

  void try_outer(int lanes, int width, bool packs_b, Residence residence) {
    const Operand& a = gemm_.a();
    const Operand& b = gemm_.b();
    Tiling tiling{.packs_b = packs_b,
                  .pairs = (packs_b || gemm_.panel_columns != 0) && b.dtype == DType::kBF16 &&
                           machine_.target.bf16_dot != x86::PairDot::kAbsent};
    const bool transposes_b =
        !packs_b && kernels::is_transposed(b.dtype, b.strides[kK], gemm_.b_column_stride());
    const int group = transposes_b ? x86::kChunkBytes / size_of(b.dtype) : 1;
    const int temporaries =
        (tiling.pairs && machine_.target.bf16_dot == x86::PairDot::kEmulated) || transposes_b ? 3 : 1;
    const int most_sums = registers_ - std::max(4, width * group + temporaries);
    if (most_sums < width && width > 1 && gemm_.panel_columns == 0) return;
    int most_rows = static_cast<int>(tune("MR", std::max(1, most_sums / width)));
    // Long rows of A are so many streams through the first-level cache, where those that lie a multiple of
    // 2 KB apart share one or two sets.
    if (a.strides[kK] == size_of(a.dtype) && k_ * size_of(a.dtype) >= 1024 && tune("MR", 0) == 0)
      most_rows = std::min(most_rows, a.strides[kM] % 2048 == 0 ? 8 : 12);
    // Rows of a column-major result are transposed four at a time.
    const bool transposes_c =
        kernels::is_transposed(gemm_.c().dtype, gemm_.c().strides[kM], gemm_.c().strides[kN]);
    if (transposes_c && most_rows > 4 && m_ > 4L * most_rows) most_rows -= most_rows % 2;
    const int rows = static_cast<int>(divide_up(m_, divide_up(m_, most_rows)));
    const int ways = ways_for(rows * width, k_) * rows * width <= most_sums ? ways_for(rows * width, k_) : 1;

    const bool a_is_awkward = size_of(a.dtype) < 4 || a_is_scattered();
    const bool a_is_reused = n_ > 2L * lanes * width || (size_of(a.dtype) < 4 && m_ * k_ >= 1024);
    tiling.packs_a = tiling.pairs || ((residence != Residence::kWhole || !b_is_large_) &&
                                      tune("PACKA", a_is_awkward && a_is_reused));
    tiling.residence = tiling.packs_a && residence == Residence::kWhole ? Residence::kBlocked : residence;
    tiling.block_length = block_length_for(tiling);
    const int unroll = unroll_for(rows * width * group, divide_up(tiling.block_length, group),
                                  std::max(1, ways / group), repeated_);
    tiling.tile = {1, rows, width * lanes, lanes, ways, static_cast<int>(tune("KU", unroll))};
    tiling.cycles = outer_cycles(tiling) + packing_cycles(tiling);
    consider(tiling);
  }

  double outer_cycles(const Tiling& tiling) const {
    const kernels::Matmul::Tile& tile = tiling.tile;
    const Operand& b = gemm_.b();
    const Operand& c = gemm_.c();
    const bool b_is_contiguous = gemm_.b_column_stride() == size_of(b.dtype);
    const double b_extra = tiling.packs_b
                               ? 0
                               : strided_cycles(b, b.strides[kK], gemm_.b_column_stride(), tile.lanes) +
                                     (b_is_contiguous && splits_lines(tile.lanes) ? 0.15 : 0);
    const double a_extra = tiling.packs_a || size_of(gemm_.a().dtype) >= 4 ? 0 : 1.5;
    const double a_miss =
        !tiling.packs_a && a_is_scattered() ? kernels::kLineBytes / kMemoryBytesPerCycle : 0;
    const int row_group = std::min(tile.rows, ir::is_wide(gemm_.sum_type) ? 2 : 4);
    const double part_filled = real(kernels::round_up(tile.rows, row_group)) / tile.rows;
    const double c_cycles =
        1 + (n_ == 1 ? 0
                     : 2 * part_filled * part_filled *
                           strided_cycles(c, tile.rows > 1 ? c.strides[kM] : 0, c.strides[kN], tile.lanes));
    const double passes = real(divide_up(gemm_.extent(kK), tiling.block_length));
    const bool panel_fits_l1 =
        !b_is_large_ && k_ * tile.columns * gemm_.sum_bytes() <= machine_.l1_bytes * 3 / 4;
    // Every strategy reads a large B from memory once. Left whole, each further row of tiles reads it again.
    const bool rereads_memory = b_is_large_ && tiling.residence == Residence::kWhole && m_ > tile.rows;
    const double b_element_cycles = (tiling.packs_b ? gemm_.sum_bytes() : size_of(b.dtype)) /
                                    (rereads_memory ? kMemoryBytesPerCycle : kL2BytesPerCycle);
    return over_tiles(tile.rows, tile.columns, [&](double height, int columns) {
      const double vectors = real(divide_up(columns, tile.lanes));
      const double fmas = height * vectors;
      // Loads are never quite free, so of two tiles that keep the FMA units busy the one with fewer wins.
      const double loads = height + vectors;
      const double arithmetic = std::max({fmas / 2, loads / 2, kFmaLatency / tile.ways}) + 0.25 * loads +
                                vectors * b_extra + height * a_extra + a_miss;
      const double streaming =
          std::max(columns, full_lanes_) * b_element_cycles * (panel_fits_l1 ? height / real(m_) : 1);
      return real(k_) * std::max(arithmetic, streaming + 0.1 * arithmetic) / (tiling.pairs ? 1.5 : 1) +
             fmas * (c_cycles + 3 * (passes - 1)) + passes * kTileStartCycles;
    });
  }

  double packing_cycles(const Tiling& tiling) const {
    double cycles = 0;
    if (tiling.packs_b) {
      const bool shared = gemm_.b().strides[kBatch] == 0 && tiling.residence == Residence::kWhole;
      cycles += (pack_cycles(gemm_.b(), kN, n_, b_is_large_) +
                 kPackStartCycles / real(std::min<std::int64_t>(8, gemm_.items()))) /
                (shared ? real(gemm_.extent(kBatch)) : 1);
    }
    if (tiling.packs_a) {
      const double column_blocks =
          tiling.residence == Residence::kBlocked
              ? real(n_) * real(tiling.block_length) * gemm_.sum_bytes() / (real(machine_.l2_bytes) / 2)
              : 1;
      cycles += pack_cycles(gemm_.a(), kM, m_, gemm_.bytes_of(Gemm::kA) > machine_.l2_bytes / 2) *
                    std::max(1.0, column_blocks) +
                kPackStartCycles;
    }
    return cycles;
  }

  double pack_cycles(const Operand& factor, kernels::MatmulDim dim, std::int64_t extent,
                     bool from_memory) const {
    const bool is_a = dim == kM;
    const double vectors = is_a ? real(extent) * real(divide_up(k_, full_lanes_))
                                : real(divide_up(extent, full_lanes_)) * real(k_);
    const double moving = 2.5 + strided_cycles(factor, factor.strides[is_a ? dim : kK],
                                               factor.strides[is_a ? kK : dim], full_lanes_);
    return vectors *
           (moving + (from_memory ? full_lanes_ * size_of(factor.dtype) / kMemoryBytesPerCycle : 0));
  }

  void try_dot() {
    const Operand& a = gemm_.a();
    const Operand& b = gemm_.b();
    constexpr std::int64_t kMostRows = 32;  // beyond this, packing pays for itself
    if (a.strides[kK] != size_of(a.dtype) || b.strides[kK] != size_of(b.dtype) ||
        m_ > std::min(n_, kMostRows))
      return;
    const int lanes = std::min(lanes_for(gemm_.extent(kK)), streaming_lanes());
    const std::int64_t steps = gemm_.extent(kOuterK) * divide_up(gemm_.extent(kK), lanes);
    for (int rows = 1; rows <= std::min<std::int64_t>(m_, 8); ++rows) {
      int columns = static_cast<int>(
          std::min<std::int64_t>({n_, (registers_ - 4) / rows, m_ == 1 && steps >= 8 ? 4 : 8}));
      while (columns > 1 && rows * columns + std::min(rows, columns) + 1 > registers_) --columns;
      if (columns < 1 || (tune("MR", 0) != 0 && rows != tune("MR", 0))) continue;
      columns = static_cast<int>(tune("NR", columns));
      const int wanted_ways = ways_for(rows * columns, steps);
      const int ways = wanted_ways * rows * columns <= registers_ - 4 ? wanted_ways : 1;
      double cycles = over_tiles(rows, columns, [&](double height, int width) {
        const double loads = (height + width) * (size_of(a.dtype) < 4 ? 2 : 1);
        const double step = std::max({height * width / 2, loads / 2, kFmaLatency / ways}) + 0.2 * loads;
        // Rows of A that outgrow the first-level cache come from the second for every tile.
        const bool a_fits_l1 = m_ * k_ * size_of(a.dtype) <= machine_.l1_bytes * 3 / 4;
        const double streaming = a_fits_l1 ? 0 : height * lanes * size_of(a.dtype) / kL2BytesPerCycle;
        return real(steps) * (std::max(step, streaming) + (rows < m_ ? 0.5 * width : 0)) +
               2 * height * width + 2 * height + 2 * kTileStartCycles;
      });

      consider({Kind::kDot,
                {1, rows, columns, lanes, ways,
                 unroll_for(2 * rows * columns, divide_up(gemm_.extent(kK), lanes), ways, repeated_)},
                false,
                false,
                false,
                Residence::kWhole,
                gemm_.extent(kK),
                cycles});
    }
  }

  void try_lanes() {
    constexpr std::int64_t kMostResults = 128;
    constexpr std::int64_t kLongestSum = 16;  // it is unrolled whole
    if (m_ > kMostResults || n_ > 2L * full_lanes_ || m_ * n_ > kMostResults ||
        gemm_.extent(kK) > kLongestSum)
      return;
    const int size = static_cast<int>(m_ * n_);
    const int batch = static_cast<int>(std::min<std::int64_t>(gemm_.extent(kBatch), full_lanes_));
    const int whole_matrices = std::min(batch, full_lanes_ / size);
    const int whole_rows = static_cast<int>(std::min(m_, full_lanes_ / n_) * n_);
    const int flat_items = full_lanes_ / std::gcd(size, full_lanes_);
    if (whole_matrices > 0) try_lanes(whole_matrices, whole_matrices * size);
    if (whole_matrices == 0 && whole_rows > 0) try_lanes(1, whole_rows);
    if (whole_matrices == 0 && whole_rows != full_lanes_) try_lanes(1, full_lanes_);
    if (flat_items > std::max(1, whole_matrices) && flat_items <= batch &&
        flat_items * size <= 12 * full_lanes_)
      try_lanes(flat_items, full_lanes_);
  }

  void try_lanes(int items, int results_each) {
    if (tune("LANES", 0) != 0 && tune("LANES", 0) != items * 100 + results_each) return;
    if (results_each == n_ && n_ > 1) return;  // one row to a vector is an outer product
    const int lanes = lanes_for(results_each);
    const auto patches =
        kernels::flat_patches(items, static_cast<int>(m_), static_cast<int>(n_), results_each);
    double shuffles = 0;
    double loads = 0;
    int indices = 0;
    for (const auto& [factor, dim] : {std::pair(&gemm_.a(), kM), std::pair(&gemm_.b(), kN)}) {
      const auto& strides = factor->strides;
      const int size = size_of(factor->dtype);
      const x86::Readable span = kernels::block_span({items, gemm_.extent(dim), gemm_.extent(kK)},
                                                     {strides[kBatch], strides[dim], strides[kK]}, size);
      x86::Offsets previous;
      for (const kernels::Patch& patch : patches) {
        const x86::Offsets offsets =
            patch.offsets({strides[kBatch], strides[kM], strides[kN]}, gemm_.extent(kK) / 2 * strides[kK]);
        if (offsets == previous) continue;
        previous = offsets;
        const x86::Gather gather = x86::plan_gather(offsets, size, lanes, machine_.target.avx512(), span);
        shuffles += gather.shuffles + (size < 4 ? 1 : 0);
        loads +=
            1 + (gather.kind == x86::Gather::Kind::kChunks ? gather.shuffles : 0.5 * gather.windows.count);
        indices += gather.windows.count;
      }
    }
    const double fmas = real(std::ssize(patches));
    const double units = machine_.target.avx512() ? 2 : 3;
    const double step =
        std::max({shuffles, (shuffles + fmas) / units, loads / 2}) + 0.25 * loads + 0.1 * indices;
    const bool dense = gemm_.c().strides[kM] == n_ * gemm_.c().strides[kN] || m_ == 1 || n_ == 1;
    const double stores = fmas * (!dense ? lanes : results_each == lanes ? 1 : 2);
    consider({Kind::kLanes,
              {items, 1, results_each, lanes, 1, static_cast<int>(gemm_.extent(kK))},
              false,
              false,
              false,
              Residence::kWhole,
              gemm_.extent(kK),
              (real(k_) * step + stores + 1) / items});
  }

  const Gemm& gemm_;
  const Machine& machine_;
  std::int64_t m_;
  std::int64_t n_;
  std::int64_t k_;
  int full_lanes_;
  int registers_;
  bool repeated_;    // the tiles run often enough to be worth a longer compilation
  bool b_is_large_;  // it does not stay in the second-level cache as a whole, beside A and the result
  Tiling best_;
};

}  // namespace

int panel_columns_for(DType dtype, std::int64_t columns, const x86::Target& target) {
  const int lanes = target.vector_bytes() / (ir::bits_of(ir::compute_type(dtype)) / 8);
  const int most_vectors = std::max(1, target.vector_registers() / 8);
  return lanes * static_cast<int>(std::clamp<std::int64_t>(divide_up(columns, lanes), 1, most_vectors));
}

std::int64_t even_block(std::int64_t extent, std::int64_t most, std::int64_t step) {
  const std::int64_t steps = divide_up(extent, step);
  return divide_up(steps, divide_up(steps, std::max<std::int64_t>(1, most / step))) * step;
}

Tiling choose_tiling(const Gemm& gemm, const Machine& machine) {
  if (machine.target.isa != x86::Isa::kNone) return TilingSearch(gemm, machine).run();
  constexpr double kInterpretedCycles = 10;  // for one multiply-add
  return {
      .tile = {.columns = gemm.panel_columns != 0 ? gemm.panel_columns : 32},
      .block_length = gemm.extent(kK),
      .cycles = kInterpretedCycles * real(gemm.extent(kM)) * real(gemm.extent(kN)) * real(gemm.sum_length())};
}

}  // namespace shapejit::plan
