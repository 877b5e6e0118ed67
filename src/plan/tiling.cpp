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
constexpr double kL2BytesPerCycle = 18;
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
        repeated_(real(gemm.items()) * real(m_) * real(n_) * real(k_) > 64 * 64 * 64) {
    // Emulated multiplications and conversions need registers of their own.
    if (!ir::is_float(gemm.sum_type)) registers_ = std::max(5, registers_ - 3);
    best_.cycles = std::numeric_limits<double>::infinity();
  }

  Tiling run() {
    const int lanes = std::min(lanes_for(n_), streaming_lanes());
    const std::int64_t vectors = divide_up(n_, lanes);
    const bool b_is_plain = gemm_.b().strides[kN] == gemm_.sum_bytes() && size_of(gemm_.b().dtype) >= 4;
    for (int width = 1; width <= std::min<std::int64_t>(vectors, m_ <= 2 ? 16 : 7); ++width) {
      if (tune("NV", 0) != 0 && width != tune("NV", 0)) continue;
      if (tune("PACKB", 0) != 1) try_outer(lanes, width, false);
      if (tune("PACKB", 1) != 0 && (!b_is_plain || !b_stays_cached(gemm_, machine_) || tune("PACKB", 0) == 1))
        try_outer(lanes, width, true);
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
        m_ == 1 && n_ * k_ >= 1024 && b_bytes > real(machine_.l2_bytes) && size_of(gemm_.b().dtype) >= 4;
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

  void try_outer(int lanes, int width, bool packs_b) {
    const Operand& a = gemm_.a();
    const Operand& b = gemm_.b();
    const bool transposes_b = !packs_b && kernels::is_transposed(b.dtype, b.strides[kK], b.strides[kN]);
    const int b_registers = transposes_b ? width * 16 / size_of(b.dtype) + 1 : width;
    const bool pairs =
        packs_b && b.dtype == DType::kBF16 && machine_.target.bf16_dot != x86::PairDot::kAbsent;
    const int spare = pairs && machine_.target.bf16_dot == x86::PairDot::kEmulated ? 3 : 1;
    int most_rows = std::min((registers_ - b_registers - spare) / width, (registers_ - 4) / width);
    if (most_rows < 1 && width > 1) return;
    const bool large = !b_stays_cached(gemm_, machine_);
    // Rows a multiple of 4 KB apart share one set of the first-level cache.
    const bool rows_collide = a.strides[kM] % 2048 == 0 && k_ * size_of(a.dtype) >= 512;
    const bool a_is_plain =
        size_of(a.dtype) >= 4 &&
        (!large || (a.strides[kK] == size_of(a.dtype) && (!rows_collide || most_rows <= 8)));
    const bool packs_a = pairs || (packs_b && tune("PACKA", !a_is_plain && n_ > 2L * lanes * width));
    most_rows = static_cast<int>(tune("MR", std::max(1, most_rows)));
    const int rows = static_cast<int>(divide_up(m_, divide_up(m_, most_rows)));
    const int ways =
        ways_for(rows * width, k_) * rows * width <= registers_ - std::max(4, b_registers + spare)
            ? ways_for(rows * width, k_)
            : 1;

    const double b_extra = packs_b ? 0 : strided_cycles(b, b.strides[kK], b.strides[kN], lanes);
    const double a_extra = packs_a || size_of(a.dtype) >= 4 ? 0 : 1.5;
    const double c_cycles =
        1 + (n_ == 1 ? 0
                     : 1.5 * strided_cycles(gemm_.c(), rows >= 4 ? gemm_.c().strides[kM] : 0,
                                            gemm_.c().strides[kN], lanes));
    const bool panel_fits_l1 = !large && k_ * width * lanes * gemm_.sum_bytes() <= machine_.l1_bytes * 3 / 4;
    // Every strategy reads a large B from memory once. Unpacked, each further row of tiles reads it again.
    const bool rereads_memory = large && !packs_b && m_ > rows;
    const double b_bytes_per_cycle = rereads_memory ? kMemoryBytesPerCycle : kL2BytesPerCycle;
    double cycles = over_tiles(rows, width * lanes, [&](double height, int columns) {
      const double vectors = real(divide_up(columns, lanes));
      const double fmas = height * vectors;
      // Loads are never quite free, so of two tiles that keep the FMA units busy the one with fewer wins.
      const double loads = height + vectors;
      const double arithmetic = std::max({fmas / 2, loads / 2, kFmaLatency / ways}) + 0.25 * loads +
                                vectors * b_extra + height * a_extra;
      const double streaming =
          panel_fits_l1 ? 0
                        : real(std::max(columns * (packs_b ? gemm_.sum_bytes() : size_of(b.dtype)), 64)) /
                              b_bytes_per_cycle;
      return real(k_) * std::max(arithmetic, streaming + 0.1 * arithmetic) / (pairs ? 1.5 : 1) +
             fmas * c_cycles + kTileStartCycles;
    });
    const double items_sharing_b = b.strides[kBatch] == 0 && !large ? real(gemm_.extent(kBatch)) : 1;
    if (packs_b)
      cycles += (pack_cycles(b, kN, n_, large) +
                 kPackStartCycles / real(std::min<std::int64_t>(8, gemm_.items()))) /
                items_sharing_b;
    if (packs_a)
      cycles +=
          pack_cycles(a, kM, m_, false) * (large ? std::max(1.0, real(n_) / 256) : 1) + kPackStartCycles;

    const int group = transposes_b ? 16 / size_of(b.dtype) : 1;
    const int unroll = unroll_for(rows * width * group, divide_up(gemm_.extent(kK), group),
                                  std::max(1, ways / group), repeated_);
    consider({Kind::kOuter,
              {1, rows, width * lanes, lanes, ways, static_cast<int>(tune("KU", unroll))},
              packs_a,
              packs_b,
              pairs,
              cycles});
  }

  double pack_cycles(const Operand& factor, kernels::MatmulDim dim, std::int64_t extent,
                     bool from_memory) const {
    const bool is_a = dim == kM;
    const double vectors = is_a ? real(extent) * real(divide_up(k_, full_lanes_))
                                : real(divide_up(extent, full_lanes_)) * real(k_);
    const double moving = 1.5 + strided_cycles(factor, factor.strides[is_a ? dim : kK],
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
        // Rows of A that outgrow the first-level cache come from the second for every tile, and so does B
        // for every row of tiles after the first.
        const bool a_fits_l1 = m_ * k_ * size_of(a.dtype) <= machine_.l1_bytes * 3 / 4;
        const double streaming =
            a_fits_l1 ? 0 : (height + width) * lanes * size_of(a.dtype) / kL2BytesPerCycle;
        return real(steps) * (std::max(step, streaming) + (rows < m_ ? 0.5 * width : 0)) +
               2 * height * width + 2 * height + 2 * kTileStartCycles;
      });

      consider({Kind::kDot,
                {1, rows, columns, lanes, ways,
                 unroll_for(2 * rows * columns, divide_up(gemm_.extent(kK), lanes), ways, repeated_)},
                false,
                false,
                false,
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
        loads += 1 + 0.5 * gather.windows.count;
        indices += gather.windows.count;
      }
    }
    const double fmas = real(std::ssize(patches));
    const double units = machine_.target.avx512() ? 2 : 3;
    const double step = std::max({shuffles, (shuffles + fmas) / units, loads / 2}) + 0.1 * (loads + indices);
    const bool dense =
        gemm_.c().strides[kM] == n_ * gemm_.c().strides[kN] || m_ == 1 || n_ == 1 || results_each <= n_;
    const double stores = fmas * (!dense ? lanes : results_each == lanes ? 1 : 2);
    consider({Kind::kLanes,
              {items, 1, results_each, lanes, 1, static_cast<int>(gemm_.extent(kK))},
              false,
              false,
              false,
              (real(k_) * step + stores + 1) / items});
  }

  const Gemm& gemm_;
  const Machine& machine_;
  std::int64_t m_;
  std::int64_t n_;
  std::int64_t k_;
  int full_lanes_;
  int registers_;
  bool repeated_;  // the tiles run often enough to be worth a longer compilation
  Tiling best_;
};

}  // namespace

bool b_stays_cached(const Gemm& gemm, const Machine& machine) {
  return real(gemm.sum_length()) * real(gemm.extent(kN)) * gemm.sum_bytes() <= real(machine.l2_bytes) / 4;
}

Tiling choose_tiling(const Gemm& gemm, const Machine& machine) {
  if (machine.target.isa != x86::Isa::kNone) return TilingSearch(gemm, machine).run();
  constexpr double kInterpretedCycles = 10;  // for one multiply-add
  return {
      .tile = {.columns = 32},
      .cycles = kInterpretedCycles * real(gemm.extent(kM)) * real(gemm.extent(kN)) * real(gemm.sum_length())};
}

}  // namespace shapejit::plan
