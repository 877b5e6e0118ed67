#include "plan/contraction/tile_cost.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "graph/costs.hpp"
#include "ir/dtypes.hpp"
#include "ir/powers_of_two.hpp"
#include "plan/contraction/lanes_cost.hpp"
#include "plan/elementwise/walk.hpp"
#include "plan/estimates.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::plan {

namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::kPageBytes;

constexpr double kMemoryBytesPerCycle = 6;

double crowding_of(std::int64_t stride) { return real(cache_span_of(stride)) / kPageBytes; }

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
      costs_(machine.core->costs_for(machine.target)),
      m_(gemm.extent(kM)),
      n_(gemm.extent(kN)),
      k_(gemm.sum_length()),
      full_lanes_(machine.target.vector_bytes() / gemm.sum_bytes()),
      b_is_large_(real(k_) * real(n_) * gemm.sum_bytes() > real(machine.l2_bytes) / 4) {
  const std::int64_t step = std::abs(gemm.a().strides[kK]);
  a_has_far_steps_ =
      step >= kernels::kLineBytes && real(step) * real(gemm.extent(kK)) > real(8 * machine.l1_bytes);
  a_is_scattered_ = a_has_far_steps_ && (!machine.core->streaming.follows_long_strides || step % 256 == 0);
  double bytes = 0;
  for (const int operand : {Gemm::kA, Gemm::kB, gemm.output}) {
    const double dense = real(gemm.bytes_of(operand));
    const double spanned = real(std::abs(gemm.loops.operands[operand].strides[kBatch]));
    bytes += spanned == 0 ? dense : std::clamp(spanned, dense, 2 * dense) * real(gemm.items());
  }
  // The cache starts to lose lines well before it is full.
  outgrows_l2_ = bytes > 0.8 * real(machine.l2_bytes);
  interleaving_cycles_ = interleaving_cycles();
}

double TileCost::operator()(const Tiling& tiling) const {
  switch (tiling.tile.kind) {
    case kernels::Tile::Kind::kDot:
      return dot_cycles(tiling) + interleaving_cycles_;
    case kernels::Tile::Kind::kLanes:
      return slots(tiling.tile.lanes) * lanes_cycles(gemm_, tiling.tile, machine_) + interleaving_cycles_;
    default:
      return outer_cycles(tiling) + unfollowed_cycles(tiling) + packing_cycles(tiling) + interleaving_cycles_;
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
  const double float_gain = size_of(gemm_.dtype) < 4 ? machine_.core->bf16_pair_gain : 1;
  const double gain = is_byte(gemm_.dtype) ? formats::kByteQuads.depth : float_gain;
  const double vectors = std::max(1.0, real(n_) / full_lanes_);
  return real(m_) * (vectors * real(k_) * each_fma / gain + real(divide_up(n_, full_lanes_)) * each_store);
}

bool TileCost::b_has_far_rows() const {
  return gemm_.bytes_of(Gemm::kB) > machine_.l2_bytes / 2 && std::abs(gemm_.b().strides[kK]) >= kPageBytes;
}

bool TileCost::streams_unfollowed_rows(const Tiling& tiling) const {
  return tiling.residence == Residence::kStreamed && !gemm_.b_format.is_packed() &&
         tiling.block_length > kMostStreamedRows &&
         tiling.block_length * std::abs(gemm_.b().strides[kK]) > machine_.l1_bytes / 2;
}

double TileCost::unfollowed_cycles(const Tiling& tiling) const {
  if (!streams_unfollowed_rows(tiling)) return 0;
  const double bytes = real(gemm_.bytes_of(Gemm::kB));
  const double farness = std::clamp(4 * bytes / real(machine_.l3_bytes) - 0.5, 0.0, 1.0);
  // The more tiles share the fetching of a strip, the less they wait for it.
  return bytes / kernels::kLineBytes / real(divide_up(m_, tiling.tile.rows)) *
         (costs_.far_line * farness + costs_.crowded_line * crowding_of(gemm_.b().strides[kK]));
}

bool TileCost::splits_lines(int lanes) const {
  return !gemm_.b_format.is_packed() &&
         gemm_.b().strides[kK] % (std::int64_t{lanes} * size_of(gemm_.b().dtype)) != 0;
}

double TileCost::far_bytes_per_cycle(std::int64_t bytes) const {
  return bytes <= machine_.l3_bytes / 2 ? costs_.l3_bytes_per_cycle : kMemoryBytesPerCycle;
}

// Where a batch's matrices lie among each other, each uses only a part of many cache lines.
double TileCost::interleaving_cycles() const {
  if (gemm_.items() == 1) return 0;
  double cycles = 0;
  for (const int operand : {Gemm::kA, Gemm::kB, gemm_.output}) {
    const auto& strides = gemm_.loops.operands[operand].strides;
    const auto [rows, columns] = Gemm::dims_of(operand);
    const std::int64_t run = std::abs(strides[kBatch]);
    if (run == 0 || run >= std::max(std::abs(strides[rows]), std::abs(strides[columns]))) continue;
    const std::int64_t bytes = gemm_.bytes_of(operand);
    const std::int64_t span = std::max(gemm_.extent(rows) * std::abs(strides[rows]),
                                       gemm_.extent(columns) * std::abs(strides[columns]));
    const std::int64_t touched = std::min(bytes / run * kernels::kLineBytes, span);
    if (touched <= machine_.l1_bytes / 4) continue;  // they stay for the next
    const bool is_in_l2 = real(bytes) * real(gemm_.extent(kBatch)) <= real(machine_.l2_bytes);
    cycles += real(touched) / (is_in_l2 ? costs_.l2_bytes_per_cycle : far_bytes_per_cycle(bytes));
  }
  return cycles;
}

double TileCost::gain_of(const Tiling& tiling) const {
  if (!is_byte(gemm_.dtype)) return tiling.family->depth > 1 ? machine_.core->bf16_pair_gain : 1;
  // In the time of an FMA: a multiplication and an addition; and two of each, after splitting the bytes.
  constexpr double kSingleStep = 2;
  constexpr double kStepWithoutVnni = 3;
  if (step_of(gemm_, tiling) != ir::SumStep::kByteQuads) return 1 / kSingleStep;
  return tiling.family->depth / (machine_.target.has_vnni ? 1 : kStepWithoutVnni);
}

double TileCost::slots(int lanes) const { return machine_.core->slots_for(lanes * gemm_.sum_bytes()); }

double TileCost::latency(const kernels::Tile& tile, double steps) const {
  return kFmaLatency / tile.ways * std::min(1.0, steps / costs_.overlapped_steps);
}

// Calls visit(count, rows, columns) for each size of tile that covers a part of the result.
template <class Visit>
void TileCost::for_each_size(const kernels::Tile& tile, bool has_even_strips, const Visit& visit) const {
  const int width = tile.columns / tile.turns;
  const auto strips = has_even_strips ? kernels::even_parts(n_, width, tile.lanes)
                                      : std::array<kernels::Parts, 3>{{{n_ / width, width}, {1, n_ % width}}};
  for (const auto [bands, rows] : kernels::even_parts(m_, tile.rows)) {
    for (const auto [count, columns] : strips) {
      if (bands != 0 && count != 0 && columns != 0)
        visit(real(bands) * real(count), static_cast<int>(rows), static_cast<int>(columns));
    }
  }
}

// Sums `cycles(rows, columns)` over the tiles.
template <class Cycles>
double TileCost::over_tiles(const kernels::Tile& tile, bool has_even_strips, const Cycles& cycles) const {
  double sum = 0;
  for_each_size(tile, has_even_strips,
                [&](double count, int rows, int columns) { sum += count * cycles(rows, columns); });
  return sum;
}

// What is the same for all the tiles of one tiling.
struct TileCost::OuterRates {
  double slot;
  double latency;
  double a_shuffles;  // for each element
  double stall;       // for each step
  double b_shuffles;  // for each vector
  double b_chunks;    // for each column
  double chunk_cycles;
  bool b_splits;
  bool b_is_contiguous;
};

TileCost::OuterRates TileCost::outer_rates(const Tiling& tiling) const {
  const Strided& b = gemm_.b();
  const int group = tiling.packs_b ? 1 : rows_of_b_in_a_step(gemm_);
  // A K that is shorter than 16 bytes is gathered, and the end of a longer one is transposed whole.
  const bool transposes = group > 1 && gemm_.extent(kK) >= group;
  const double repeated =
      transposes ? real(kernels::round_up(gemm_.extent(kK), group)) / real(gemm_.extent(kK)) : 1;
  const bool is_contiguous = tiling.packs_b || gemm_.b_column_stride() == size_of(b.dtype);
  const bool columns_conflict = transposes && machine_.core->feels_l1_conflicts &&
                                tiling.tile.columns * cache_span_of(b.strides[kN]) > machine_.l1_bytes;
  const bool walks_down_b = tiling.residence == Residence::kWhole && !tiling.packs_b;
  const bool widens_a = !tiling.packs_a && tiling.family->depth == 1 && size_of(gemm_.a().dtype) < 4;
  const std::int64_t across = transposes ? b.strides[kK].value : 0;
  const double b_shuffles =
      tiling.packs_b ? 0 : shuffles_to_move(b, across, gemm_.b_column_stride(), tiling.tile.lanes);
  return {.slot = slots(tiling.tile.lanes),
          .latency = latency(tiling.tile, real(k_)),
          .a_shuffles = widens_a ? 1.5 : 0,
          .stall = stall_for_a(tiling) + (walks_down_b && b_has_far_rows() ? costs_.far_row : 0),
          .b_shuffles = repeated * b_shuffles,
          .b_chunks = transposes ? repeated / group : 0,
          .chunk_cycles = costs_.chunk_load + (columns_conflict ? costs_.chunk_miss : 0) +
                          (b_is_large_ ? costs_.far_chunk : 0),
          .b_splits = !tiling.packs_b && is_contiguous && splits_lines(tiling.tile.lanes),
          .b_is_contiguous = is_contiguous};
}

// In each step of K.
double TileCost::stall_for_a(const Tiling& tiling) const {
  if (tiling.packs_a || !a_has_far_steps_) return 0;
  return a_is_scattered_ ? kernels::kLineBytes / kMemoryBytesPerCycle : costs_.far_step;
}

// The arithmetic of one step of K.
double TileCost::outer_step(const kernels::Tile& tile, const OuterRates& rates, int rows, int columns) const {
  const int whole = columns / tile.lanes;
  const int tail = columns % tile.lanes;
  const int sharing = tile.rows_sharing_tail(columns);
  const int tails = (rows + sharing - 1) / sharing;
  const double tail_slots = tail != 0 ? slots(tail) : 0;
  const double vectors = rates.slot * whole + tail_slots;
  const double fmas = rows * rates.slot * whole + tails * tail_slots;
  const double loads = rows + vectors;
  const double splits = rates.b_splits ? vectors : 0;
  const double chunks = rates.b_chunks * columns;
  const bool broadcasts = columns > tile.lanes && rates.slot > 1 && rows > 2;
  const double shuffles = vectors * rates.b_shuffles +
                          rates.slot * rows * (rates.a_shuffles + (broadcasts ? costs_.broadcast : 0));
  const bool masks = whole == 0 && rates.b_is_contiguous && !is_power_of_two(tail);
  const double load_slots = loads + costs_.split_slot * splits + costs_.chunk_slot * chunks;
  return std::max({fmas / 2, load_slots / 2, rates.latency, costs_.shuffle_alone * shuffles}) +
         costs_.load * loads + costs_.shuffle * shuffles + costs_.split_load * splits +
         rates.chunk_cycles * chunks + costs_.blend * (rows - tails) + (masks ? costs_.masked_load : 0) +
         rates.stall;
}

// What it takes to bring the factors to the first-level cache, in one step of K.
struct TileCost::FetchRates {
  double b_element;
  double b_column;  // more, which no arithmetic hides
  double a_line;
  bool panel_fits_l1;  // so that the tiles of a strip fetch it once between them
};

TileCost::FetchRates TileCost::fetch_rates(const Tiling& tiling) const {
  const kernels::Tile& tile = tiling.tile;
  const Strided& b = gemm_.b();
  const bool feels_conflicts = machine_.core->feels_l1_conflicts;
  const std::int64_t usable_l1 = machine_.l1_bytes * 3 / 4;
  std::int64_t row_footprint = std::int64_t{tile.columns} * gemm_.sum_bytes();
  if (feels_conflicts && !tiling.packs_b)
    row_footprint = std::max(row_footprint, cache_span_of(b.strides[kK]));

  // Each step takes a line of a column-major A, of which a tile uses a part.
  const bool a_misses_l1 = feels_conflicts && !tiling.packs_a &&
                           std::abs(gemm_.a().strides[kK]) >= kernels::kLineBytes &&
                           gemm_.bytes_of(Gemm::kA) > machine_.l1_bytes;
  const std::int64_t a_bytes = a_misses_l1 ? kernels::kLineBytes : 0;
  // Every strategy reads a large B from memory once. Left whole, each further row of tiles reads it again.
  const bool rereads_memory = b_is_large_ && tiling.residence == Residence::kWhole && m_ > tile.rows;
  const double b_bytes_per_cycle =
      rereads_memory ? far_bytes_per_cycle(gemm_.bytes_of(Gemm::kB)) : costs_.l2_bytes_per_cycle;
  const bool strip_is_evicted = !tiling.packs_b && !gemm_.b_format.is_packed() && m_ > tile.rows &&
                                tiling.block_length * row_footprint > usable_l1;
  const double evicted_load = costs_.evicted_load + costs_.crowded_load * crowding_of(b.strides[kK]);
  return {.b_element = (tiling.packs_b ? gemm_.sum_bytes() : size_of(b.dtype)) / b_bytes_per_cycle,
          .b_column = strip_is_evicted ? evicted_load / tile.lanes : 0,
          .a_line = a_misses_l1 ? kernels::kLineBytes / costs_.l2_bytes_per_cycle : 0,
          .panel_fits_l1 = !b_is_large_ && k_ * (row_footprint + a_bytes) <= usable_l1};
}

// What it takes to store a tile's results.
struct TileCost::StoreRates {
  double slot;
  double each_vector;
  double each_crowding;  // more, for a vector that the next tile cannot hide
  double each_row;
  bool is_transposed;
  int chunk_rows;  // that such a result takes in one store
  double each_chunk;
};

TileCost::StoreRates TileCost::store_rates(const Tiling& tiling, double passes) const {
  const kernels::Tile& tile = tiling.tile;
  const Strided& c = gemm_.c();
  const int chunk_rows = tile.rows == 1 ? 1 : x86::kChunkBytes / gemm_.sum_bytes();
  const double part_filled = real(kernels::round_up(tile.rows, chunk_rows)) / tile.rows;
  const std::int64_t across = tile.rows > 1 ? c.strides[kM].value : 0;
  const double shuffles = n_ == 1 ? 0 : shuffles_to_move(c, across, c.strides[kN], tile.lanes);
  const bool splits = shuffles == 0 && c.strides[kM] % (std::int64_t{tile.lanes} * size_of(c.dtype)) != 0;
  const bool outgrows_l1 = gemm_.bytes_of(gemm_.output) > machine_.l1_bytes;
  const bool is_crowded = tile.columns * cache_span_of(c.strides[kN]) > machine_.l1_bytes;
  return {.slot = slots(tile.lanes),
          .each_vector = costs_.store + costs_.store_shuffle * part_filled * part_filled * shuffles +
                         (splits ? costs_.split_store : 0) + costs_.carry * (passes - 1) +
                         (tile.rows > 1 && outgrows_l1 ? costs_.mixed_store : 0),
          .each_crowding = costs_.crowd + (outgrows_l2_ ? costs_.far_crowd : 0),
          .each_row = (outgrows_l1 ? costs_.row_store : 0) + (outgrows_l2_ ? costs_.far_row_store : 0),
          .is_transposed = n_ > 1 && !c.is_contiguous_along(kN),
          .chunk_rows = chunk_rows,
          .each_chunk = costs_.chunk_store + (is_crowded ? costs_.crowded_store : 0)};
}

double TileCost::outer_stores(const kernels::Tile& tile, const StoreRates& rates, int rows,
                              int columns) const {
  constexpr double kHiddenStores = 8;  // by the next tile
  const int tail = columns % tile.lanes;
  const int whole = columns / tile.lanes;
  const double stores = rows * (rates.slot * whole + (tail != 0 ? slots(tail) : 0));
  double cycles = stores * rates.each_vector;
  if (rates.is_transposed) {
    const int rest = rows % rates.chunk_rows;
    const int chunks = rows / rates.chunk_rows + (rest + 1) / 2;
    cycles += (rates.each_chunk * chunks + (rest != 0 ? costs_.short_store : 0)) * columns;
  }
  const bool stores_parts = tail != 0 && !is_power_of_two(tail) && (whole == 0 || machine_.target.avx512());
  if (stores_parts) cycles += costs_.part_store * rows;
  if (tile.rows_sharing_tail(columns) > 1) cycles += costs_.tail_store * rows;
  cycles += rates.each_crowding * std::max(0.0, stores - kHiddenStores * rates.slot);
  if (columns < n_) cycles += rates.each_row * rows;
  return cycles;
}

double TileCost::outer_cycles(const Tiling& tiling) const {
  const kernels::Tile& tile = tiling.tile;
  const double passes = real(divide_up(gemm_.extent(kK), tiling.block_length));
  const OuterRates rates = outer_rates(tiling);
  const FetchRates fetch = fetch_rates(tiling);
  const StoreRates store = store_rates(tiling, passes);
  const int step_length = rates.b_chunks > 0 ? rows_of_b_in_a_step(gemm_) : 1;
  const bool loops = 2L * tile.unroll * step_length <= tiling.block_length;
  const double starting = passes * (costs_.tile_start + (loops ? costs_.loop_start : 0));
  const double steps = real(k_) / gain_of(tiling);
  const bool has_even_strips = tiling.is_plain() && !gemm_.b_format.is_packed();
  return over_tiles(tile, has_even_strips, [&](int rows, int columns) {
    const double arithmetic = outer_step(tile, rates, rows, columns) + fetch.b_column * columns;
    const double share_of_b = fetch.panel_fits_l1 ? rows / real(m_) : 1;
    const double streaming = std::max(columns, full_lanes_) * fetch.b_element * share_of_b + fetch.a_line;
    const double step = std::max(arithmetic, streaming + costs_.beside_streaming * arithmetic);
    return steps * step + outer_stores(tile, store, rows, columns) + starting;
  });
}

// Each size of tile has its own code, with a pass over K and another for what passes leave.
double TileCost::instructions_in(const Tiling& tiling) const {
  // In instructions.
  constexpr double kPackingKernel = 250;
  constexpr double kShuffledLoad = 6;
  constexpr double kDotResult = 4;
  constexpr double kPlainStore = 2;
  constexpr double kTransposedStore = 9;
  const kernels::Tile& tile = tiling.tile;
  if (tile.kind == kernels::Tile::Kind::kLanes) return real(divide_up(m_ * n_, tile.columns) * (4 * k_ + 2));
  const bool is_dot = tile.kind == kernels::Tile::Kind::kDot;
  const bool reads_b_in_place = !is_dot && !tiling.packs_b;
  const int step_length = is_dot ? tile.lanes : 1;
  const std::int64_t pass =
      std::int64_t{tile.unroll} * (reads_b_in_place ? rows_of_b_in_a_step(gemm_) : step_length);
  const double steps = real(divide_up(k_ < pass ? k_ : pass + k_ % pass, step_length));
  const bool shuffles_b = reads_b_in_place && gemm_.b_column_stride() != size_of(gemm_.b().dtype);
  const double each_vector = shuffles_b ? kShuffledLoad : 1;
  const double each_store = gemm_.c().is_contiguous_along(kN) ? kPlainStore : kTransposedStore;
  const double each_result = is_dot ? kDotResult : each_store;
  double instructions = tiling.packs_b ? kPackingKernel : 0;
  for_each_size(tile, !is_dot && tiling.is_plain(), [&](double /*count*/, int rows, int columns) {
    const double vectors = is_dot ? columns : real(divide_up(columns, tile.lanes));
    instructions += steps * (rows + vectors * (rows + each_vector)) + rows * vectors * each_result;
  });
  return instructions;
}

double TileCost::packing_cycles(const Tiling& tiling) const {
  double cycles = 0;
  if (tiling.packs_b) {
    const bool shared = gemm_.b().strides[kBatch] == 0 && tiling.residence == Residence::kWhole;
    cycles += (pack_cycles(Gemm::kB, b_is_large_) +
               costs_.pack_start / real(std::min<std::int64_t>(8, gemm_.items()))) /
              (shared ? real(gemm_.extent(kBatch)) : 1);
  }
  if (tiling.packs_a) {
    const double column_blocks =
        tiling.residence == Residence::kBlocked
            ? real(n_) * real(tiling.block_length) * gemm_.sum_bytes() / (real(machine_.l2_bytes) / 2)
            : 1;
    cycles += pack_cycles(Gemm::kA, gemm_.bytes_of(Gemm::kA) > machine_.l2_bytes / 2) *
                  std::max(1.0, column_blocks) +
              costs_.pack_start;
  }
  return cycles;
}

double TileCost::pack_cycles(int factor, bool from_memory) const {
  const Strided& source = gemm_.loops.operands[factor];
  const auto [across, along] = Gemm::dims_of(factor);
  const double vectors = factor == Gemm::kA ? real(m_) * real(divide_up(k_, full_lanes_))
                                            : real(divide_up(n_, full_lanes_)) * real(k_);
  const double shuffles =
      shuffles_to_move(source, source.strides[across], source.strides[along], full_lanes_);
  const double computing =
      gemm_.is_computed(factor)
          ? graph::instructions_in(gemm_.prologues[factor]->program) / (gemm_.sum_bytes() / 2.0)
          : 0;
  return vectors *
         (slots(full_lanes_) * (costs_.pack_move + costs_.pack_shuffle * shuffles + computing) +
          (from_memory ? full_lanes_ * size_of(source.dtype) / far_bytes_per_cycle(gemm_.bytes_of(factor))
                       : 0));
}

double TileCost::storing_cycles() const {
  double cycles = 0;
  for (const int factor : {Gemm::kA, Gemm::kB}) {
    if (!gemm_.is_computed(factor)) continue;
    double matrices = 1;
    for (int dim = 0; dim < gemm_.loops.rank(); ++dim) {
      if ((dim == kBatch || dim >= gemm_.dims) && gemm_.loops.operands[factor].strides[dim] != 0)
        matrices *= real(gemm_.extent(dim));
    }
    const double elements = matrices * real(k_) * real(factor == Gemm::kA ? m_ : n_);
    const double bytes = elements * size_of(gemm_.dtype);
    const bool leaves_l2 = bytes > real(machine_.l2_bytes) / 2;
    // Each line of the temporary is read before it is written.
    cycles +=
        costs_.pack_start + matrices * pack_cycles(factor, leaves_l2) +
        (leaves_l2 ? 2 * bytes / far_bytes_per_cycle(static_cast<std::int64_t>(std::min(bytes, 1e18))) : 0);
  }
  return cycles;
}

double TileCost::dot_cycles(const Tiling& tiling) const {
  const kernels::Tile& tile = tiling.tile;
  const int size = size_of(gemm_.a().dtype);
  const double slot = slots(tile.lanes);
  const double steps = real(gemm_.summed_items() * divide_up(gemm_.extent(kK), tile.lanes));
  // Rows of A that outgrow the first-level cache come from the second for every tile.
  const bool a_fits_l1 = m_ * k_ * size <= machine_.l1_bytes * 3 / 4;
  const bool splits = gemm_.b().strides[kN] % (std::int64_t{tile.lanes} * size) != 0;
  // A factor that is not contiguous takes a load and a permute for each vector's worth that a step spans.
  const auto windows_of = [&](const Strided& factor) {
    return factor.strides[kK] == size ? 0 : real(divide_up(std::abs(factor.strides[kK]), size));
  };
  const Strided& c = gemm_.c();
  const bool stores_columns = tile.rows > 1 && !c.is_contiguous_along(kN);
  return over_tiles(tile, false, [&](double height, int width) {
    const double windows = slot * (height * windows_of(gemm_.a()) + width * windows_of(gemm_.b()));
    const double loads = slot * (height + width) * (size < 4 ? 2 : 1);
    const double step = std::max({slot * height * width / 2, loads / 2, latency(tile, steps)}) +
                        costs_.dot_window * windows +
                        (costs_.dot_load + (splits ? costs_.dot_split_load : 0)) * loads;
    const double streaming = a_fits_l1 ? 0 : height * tile.lanes * size / costs_.l2_bytes_per_cycle;
    const double rereading =
        tile.rows < m_ ? (b_is_large_ ? costs_.dot_far_reread : costs_.dot_reread) * slot * width : 0;
    return steps * (std::max(step, streaming) + costs_.dot_miss * streaming + rereading) +
           slot * costs_.dot_crowd * std::max(0.0, height * width - 16) +
           slot * height * (costs_.dot_result * width + costs_.dot_row) +
           (stores_columns ? costs_.dot_column * width : 0) + costs_.dot_start;
  });
}

}  // namespace shapejit::plan
