// Lists the tilings that suit a product, and keeps the one that the cost model likes best.
#include "plan/contraction/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/dtypes.hpp"
#include "ir/powers_of_two.hpp"
#include "plan/contraction/tile_cost.hpp"
#include "plan/estimates.hpp"
#include "x86/operations.hpp"
#include "x86/shuffles.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using Kind = kernels::Tile::Kind;

constexpr std::int64_t kLongestHarmlessStride = 1024;  // bytes; see Streaming::loads_to_hide_strides
constexpr std::int64_t kShortA = 24;                   // rows
constexpr int kMostTurns = 8;
// Compiling an instruction takes over 100 cycles, which the first calls of a lone small product should repay.
constexpr double kCyclesOfAnInstruction = 2;
constexpr int kMostTailRows = 4;  // more would save FMAs that the loads of A cannot use

// Whether a few loads and permutes make a vector along K.
bool runs_along_k(const Strided& factor) {
  constexpr int kLongestStep = 4;  // elements
  return factor.strides[kK] != 0 && std::abs(factor.strides[kK]) <= kLongestStep * size_of(factor.dtype);
}

int ways_for(int accumulators, std::int64_t steps, int most_sums) {
  // Splitting a short sum costs more in the merge than it saves, as the next tile overlaps it anyway.
  const int wanted = power_of_two_at_most(std::max(1, 8 / accumulators));
  return steps >= 8L * wanted && wanted * accumulators <= most_sums ? wanted : 1;
}

// Enough of K in one pass to hide the loop, and all of a short K.
int unroll_for(int fmas_each_step, std::int64_t steps, int ways, bool repeated) {
  // FMAs in a pass. Fewer gain a lone small product its compilation, and cost it nothing that can be
  // measured.
  const int budget = repeated ? 96 : 16;
  if (steps * fmas_each_step <= (repeated ? 3 * budget : budget))
    return static_cast<int>(kernels::round_up(steps, ways));
  return std::max(ways, power_of_two_at_most(std::clamp(budget / fmas_each_step, 1, 8)));
}

class TilingSearch {
 public:
  TilingSearch(const Gemm& gemm, const Machine& machine, const TilingDemands& demands,
               std::vector<Tiling>* listed = nullptr)
      : gemm_(gemm),
        listed_(listed),
        machine_(machine),
        demands_(demands),
        cost_(gemm, machine),
        m_(gemm.extent(kM)),
        n_(gemm.extent(kN)),
        k_(gemm.sum_length()),
        full_lanes_(machine.target.vector_bytes() / gemm.sum_bytes()),
        registers_(machine.target.vector_registers()),
        repeated_(gemm.is_block || gemm.items() >= 4 ||
                  real(gemm.items()) * real(m_) * real(n_) * real(k_) > 64 * 64 * 64) {
    // Emulated multiplications and conversions need registers of their own.
    if (!ir::is_float(gemm.sum_type) && !is_byte(gemm.dtype)) registers_ = std::max(5, registers_ - 3);
  }

  std::optional<Tiling> run() {
    if (gemm_.b_format.is_packed()) {
      const int lanes = std::min(gemm_.b_format.panel_columns, full_lanes_);
      try_in_place(lanes, gemm_.b_format.panel_columns / lanes);
      return best_;
    }
    if (!demands_.only_across_lanes) {
      if (least_outer_cycles_ < demands_.cycles_to_beat) try_each_width();
      if (!has_prologue_) try_dot();
    }
    if (!has_prologue_) try_lanes();
    return best_;
  }

 private:
  void try_each_width() {
    const int lanes = lanes_for(n_);
    const Strided& b = gemm_.b();
    const bool b_is_ideal = b.strides[kN] == gemm_.sum_bytes() && size_of(b.dtype) >= 4 &&
                            !cost_.b_is_large() && !cost_.splits_lines(lanes);
    for (int width = 1; width <= std::min<std::int64_t>(divide_up(n_, lanes), most_width()); ++width) {
      const bool is_round = is_power_of_two(width);
      if (demands_.has_round_width && (!is_round || width > 4)) continue;
      // Strips of a B that streams past are best cut at powers of two.
      if (m_ <= 2 && width * lanes < n_ && !is_round) continue;
      if (!gemm_.is_computed(Gemm::kB)) try_in_place(lanes, width);
      if (!b_is_ideal || gemm_.is_computed(Gemm::kB))
        try_outer(lanes, width, true, cost_.b_is_large() ? Residence::kBlocked : Residence::kWhole);
    }
  }

  int lanes_for(std::int64_t count) const {
    return static_cast<int>(std::clamp<std::int64_t>(power_of_two_at_least(count), 4, full_lanes_));
  }

  // In vectors. Narrow strips do not help where the rows of B would fall into the same sets of the cache.
  int most_width() const {
    if (m_ > 2) return 7;
    const bool streams = n_ > 16L * full_lanes_ && gemm_.bytes_of(Gemm::kB) > 2 * machine_.l2_bytes;
    const int strip_bytes = machine_.core->streaming.strip_bytes;
    const bool takes_strips = strip_bytes != 0 && streams && !gemm_.rows_of_b_share_a_set();
    return takes_strips ? strip_bytes / machine_.target.vector_bytes() : 16;
  }

  // The registers that a step needs beside its factors and sums, with so many vectors of B.
  int temporaries_of(ir::SumStep step, int b_vectors) const {
    if (step != ir::SumStep::kByteQuads)
      return is_byte(gemm_.dtype) ? 2 : x86::temporaries_of(step, machine_.target);
    if (!machine_.target.has_vnni) return b_vectors + 3;
    return gemm_.signed_bytes[Gemm::kA] == gemm_.signed_bytes[Gemm::kB] ? b_vectors + 1 : 0;
  }

  double cycles_to_beat() const { return best_ ? best_->cycles : demands_.cycles_to_beat; }

  void consider(Tiling tiling) {
    const double compiling = repeated_ ? 0 : kCyclesOfAnInstruction * cost_.instructions_in(tiling);
    if (listed_ == nullptr && tiling.tile.kind == Kind::kOuter &&
        least_outer_cycles_ + compiling >= cycles_to_beat())
      return;
    tiling.cycles = cost_(tiling) + compiling;
    if (order_) {
      // Passes that only the order asks for save no trips to memory, so the cost stands.
      const bool has_passes = tiling.block_length < gemm_.extent(kK) || order_->batch_in_passes;
      if (has_passes && tiling.tile.kind == Kind::kOuter && tiling.residence == Residence::kWhole)
        tiling.residence = tiling.packs_b ? Residence::kBlocked : Residence::kStreamed;
      if (ProductOrder::of(gemm_, tiling) != *order_) return;
    }
    if (listed_ != nullptr) listed_->push_back(tiling);
    if (tiling.cycles < cycles_to_beat()) best_ = tiling;
  }

  void try_in_place(int lanes, int width) {
    if (!cost_.b_is_large() || gemm_.b_column_stride() != size_of(gemm_.b().dtype))
      return try_outer(lanes, width, false, Residence::kWhole);
    // A tile takes only a line or two from each row of bytes, which no prefetcher follows down all of B.
    if (is_byte(gemm_.b().dtype) && !gemm_.b_format.is_packed() && n_ > lanes * width)
      return try_outer(lanes, width, false, Residence::kStreamed);
    // One or two rows read B once, and in order if one tile spans it. The nearer caches forgive any order.
    if (m_ <= 2 && (n_ <= lanes * width || gemm_.bytes_of(Gemm::kB) <= 2 * machine_.l2_bytes)) {
      try_outer(lanes, width, false, Residence::kWhole);
      if (n_ <= lanes * width || !cost_.b_has_far_rows()) return;
    } else if ((n_ <= lanes * width || is_followed_down(lanes * width)) && m_ <= kShortA &&
               !gemm_.b_format.is_packed()) {
      // One strip of tiles reads all of a narrow B in order, and some cores keep up with several.
      try_outer(lanes, width, false, Residence::kWhole);
    }
    if (gemm_.b_format.is_packed())
      return try_outer(lanes, width, false, streams_panels() ? Residence::kStreamed : Residence::kBlocked);
    // To stream B, the cache must hold A's share of each block.
    // Many rows read it again and again, which needs both factors to lie well in the first-level cache.
    const bool lies_well =
        gemm_.b().strides[kK] % kLongestHarmlessStride != 0 && gemm_.a().is_contiguous_along(kK);
    const int bytes_for_a_row = (lies_well ? machine_.core->streaming : Streaming{}).l2_bytes_for_a_row;
    try_outer(lanes, width, false,
              m_ <= machine_.l2_bytes / bytes_for_a_row ? Residence::kStreamed : Residence::kWhole);
  }

  // A model's weights come from memory. Streamed, each panel is fetched while the one before it is
  // multiplied, where a block makes its first row of tiles wait. But every panel reads all of A, from
  // whichever cache holds that.
  bool streams_panels() const {
    constexpr std::int64_t kBytesOfALongRow = 8192;  // more than a pass takes
    constexpr std::int64_t kRowsThatHideTheWait = 512;
    if (m_ <= machine_.l2_bytes / kBytesOfALongRow) return true;
    if (m_ > kRowsThatHideTheWait) return false;
    return !machine_.core->streaming.has_slow_l3 || gemm_.bytes_of(Gemm::kA) <= machine_.l2_bytes / 2;
  }

  // Whether the processor keeps up with a walk down all of B, in strips of so many columns.
  bool is_followed_down(int columns) const {
    constexpr std::int64_t kMostRows = 8;
    const int wide = machine_.core->streaming.followed_strip_bytes;
    if (wide == 0 || m_ > kMostRows) return false;
    if (!cost_.b_has_far_rows()) return true;
    return columns * size_of(gemm_.b().dtype) >= wide && gemm_.bytes_of(Gemm::kB) <= machine_.l3_bytes / 2 &&
           (m_ <= 2 || !gemm_.rows_of_b_share_a_set());
  }

  // How many rows of B stream past at once.
  std::int64_t streamed_rows() const {
    const Streaming& core = machine_.core->streaming;
    const bool is_from_memory = gemm_.bytes_of(Gemm::kB) > machine_.l3_bytes / core.parts_of_l3;
    if (m_ <= 2) return core.rows_beside_vectors;
    if (m_ <= core.rows_of_a_from_memory && is_from_memory) return 16;
    return m_ <= kShortA ? core.rows_beside_short_a : core.rows_beside_tall_a;
  }

  std::int64_t block_length_for(const Tiling& tiling, std::int64_t streamed_rows) const {
    const Residence residence = tiling.residence;
    const std::int64_t k = gemm_.extent(kK);
    // Long enough to hide the carried sums, and short enough to leave a block of B room for a few panels.
    std::int64_t most = std::max<std::int64_t>(2, machine_.l1_bytes / 8 / gemm_.sum_bytes());
    // A column-major A is packed many rows at a time, to use whole lines of it.
    if (tiling.packs_a && !gemm_.a().is_contiguous_along(kK)) most = std::max<std::int64_t>(2, most / 4);
    // Long rows of B in place each have a page of their own, and may all fall into the same sets of the
    // cache.
    if (residence == Residence::kStreamed && !gemm_.b_format.is_packed())
      most = std::min(
          most, std::max(streamed_rows,
                         machine_.l1_bytes / 2 / std::max<std::int64_t>(1, std::abs(gemm_.b().strides[kK]))));
    if (residence == Residence::kWhole || k <= most) return k;
    const int unit = std::max(2, tiling.family->depth);
    return even_block(k, most, std::clamp<std::int64_t>(most / unit * unit, unit, 16));
  }

  void try_outer(int lanes, int width, bool packs_b, Residence residence) {
    const Strided& a = gemm_.a();
    const Strided& b = gemm_.b();
    Tiling tiling{.packs_b = packs_b, .family = gemm_.b_format.family};
    if (packs_b && gemm_.family->depth == 1)
      tiling.family =
          order_ ? order_->family : &formats::fastest_family(gemm_.dtype, machine_.target.features());
    const int group = packs_b ? 1 : rows_of_b_in_a_step(gemm_);
    const int temporaries = 1 + std::max(group > 1 ? 2 : 0, temporaries_of(step_of(gemm_, tiling), width));
    // One row uses each vector of B once, so its FMAs can read them from memory.
    const bool holds_b =
        m_ > 1 || group > 1 || size_of(b.dtype) < 4 || gemm_.b_column_stride() != size_of(b.dtype);
    const int most_sums = registers_ - std::max(4, (holds_b ? width * group : 1) + temporaries);
    const int ways = order_ ? order_->ways : 1;
    if (most_sums < width * ways && width > 1 && !gemm_.b_format.is_packed()) return;
    tiling.tile = {.columns = width * lanes, .lanes = lanes};
    if (shares_tail_) tiling.tile.tail_rows = kMostTailRows;
    if (tiling.tile.rows_sharing_tail(static_cast<int>(n_ % lanes) + lanes) == 1 || width == 1)
      tiling.tile.tail_rows = 1;
    int most_rows = std::max(1, most_sums / (width * ways));
    if (n_ < width * lanes && tiling.tile.tail_rows > 1 && !demands_.has_round_width) {
      // Rows that share their tail need fewer sums, and a register in which to join their elements of A.
      const int sharing = tiling.tile.rows_sharing_tail(static_cast<int>(n_));
      const int sums = std::min(most_sums, registers_ - width * group - temporaries - 1) / ways;
      most_rows = std::max(1, sums * sharing / ((width - 1) * sharing + 1));
      if (most_rows > sharing && most_rows < m_) most_rows -= most_rows % sharing;
    }
    // Long rows of A are so many streams through the first-level cache, where those that lie a multiple of
    // 2 KB apart share one or two sets.
    if (a.is_contiguous_along(kK) && k_ * size_of(a.dtype) >= 1024)
      most_rows = std::min(most_rows, a.strides[kM] % 2048 == 0 ? 8 : 12);
    // Rows of a column-major result are transposed four at a time.
    const bool transposes_c =
        kernels::is_transposed(gemm_.c().dtype, gemm_.c().strides[kM], gemm_.c().strides[kN]);
    if (transposes_c && most_rows > 4 && m_ > 4L * most_rows) most_rows -= most_rows % 2;
    try_rows(tiling, lanes, width, residence, most_rows, most_sums, group);
    // Smaller tiles compile sooner, and can be faster where K is short.
    if (repeated_ && (!machine_.core->overlaps_small_tiles || k_ > 128)) return;
    for (const int sums : {12, 8}) {
      const int rows = static_cast<int>(divide_up(sums, width));
      if (rows >= std::min<std::int64_t>(most_rows, m_)) continue;
      most_rows = rows;
      try_rows(tiling, lanes, width, residence, most_rows, most_sums, group);
    }
  }

  void try_rows(Tiling tiling, int lanes, int width, Residence residence, int most_rows, int most_sums,
                int group) {
    const Strided& a = gemm_.a();
    const int rows = static_cast<int>(even_block(m_, most_rows));
    const int ways = order_ ? order_->ways : ways_for(rows * width, k_, most_sums);

    const bool a_has_blocks = gemm_.lies_in_blocks(Gemm::kA, *tiling.family);
    const bool a_is_awkward = (size_of(a.dtype) < 4 && !a_has_blocks) || cost_.a_is_scattered();
    const bool a_is_reused = n_ > 2L * lanes * width || (size_of(a.dtype) < 4 && m_ * k_ >= 1024);
    const bool must_pack_a = (tiling.family->depth > 1 && !a_has_blocks) || gemm_.is_computed(Gemm::kA);
    tiling.packs_a = must_pack_a ||
                     ((residence != Residence::kWhole || !cost_.b_is_large()) && a_is_awkward && a_is_reused);
    tiling.residence = tiling.packs_a && residence == Residence::kWhole ? Residence::kBlocked : residence;
    tiling.block_length = block_length_for(tiling, streamed_rows());
    if (order_ && !take_blocks_of(*order_, tiling, must_pack_a)) return;
    const int tail_rows = rows > 1 ? tiling.tile.tail_rows : 1;
    const auto consider_unrolled = [&] {
      int unroll = unroll_for(rows * width * group, divide_up(tiling.block_length, group),
                              std::max(1, ways / group), repeated_);
      if (group == 1 && !tiling.packs_b && unroll * std::abs(gemm_.b().strides[kK]) > kLongestHarmlessStride)
        unroll = unroll_to_hide_strides(unroll, width, tiling.block_length, ways);
      if (group == 1 && loses_lines_to_strides(tiling, lanes))
        unroll = static_cast<int>(kernels::round_up(tiling.block_length, ways));
      tiling.tile = {Kind::kOuter, 1, rows, width * lanes, lanes, ways, unroll, tail_rows};
      consider(tiling);
    };
    consider_unrolled();
    if (order_) return;
    if (!tiling.packs_a && a_is_reused && cost_.a_has_far_steps() && residence == Residence::kBlocked) {
      tiling.packs_a = true;
      tiling.block_length = block_length_for(tiling, streamed_rows());
      consider_unrolled();
    } else if (cost_.streams_unfollowed_rows(tiling) && m_ > 2) {
      tiling.block_length = block_length_for(tiling, kMostStreamedRows);
      consider_unrolled();
    }
  }

  // What the processor fetches down the rows would evict a line between two loads of it. With a pass unrolled
  // whole, each load walks along its own row instead.
  bool loses_lines_to_strides(const Tiling& tiling, int lanes) const {
    return machine_.core->streaming.loads_to_hide_strides != 0 && tiling.residence == Residence::kStreamed &&
           tiling.block_length <= kMostStreamedRows && m_ > 2 && gemm_.rows_of_b_share_a_set() &&
           lanes * gemm_.sum_bytes() < kernels::kLineBytes;
  }

  // The loads of B that one pass of the innermost loop should have, where reading B sets the pace.
  int loads_to_hide_strides() const {
    constexpr std::int64_t kMostRows = 2;
    const double bytes =
        real(gemm_.bytes_of(Gemm::kB)) * (gemm_.b().strides[kBatch] != 0 ? real(gemm_.items()) : 1);
    return m_ <= kMostRows && bytes > real(2 * machine_.l1_bytes)
               ? machine_.core->streaming.loads_to_hide_strides
               : 0;
  }

  int unroll_to_hide_strides(int unroll, int loads_each_step, std::int64_t steps, int ways) const {
    const std::int64_t wanted = std::min(steps, divide_up(loads_to_hide_strides(), loads_each_step));
    return std::max(unroll, static_cast<int>(kernels::round_up(wanted, ways)));
  }

  // Gives the tiling the order's blocks of K. Packing longer blocks than it chose would take scratch without
  // bound, so then it packs only what it must. False if it is pointless without its packing.
  bool take_blocks_of(const ProductOrder& order, Tiling& tiling, bool must_pack_a) const {
    const bool is_one_pass = gemm_.summed_items() > 1 && !order.batch_in_passes;
    if (is_one_pass || order.block_length > tiling.block_length) {
      if (tiling.packs_b && tiling.family->depth == 1 && !gemm_.is_computed(Gemm::kB)) return false;
      tiling.packs_a = must_pack_a;
      if (!tiling.packs_a && !tiling.packs_b) tiling.residence = Residence::kWhole;
    }
    tiling.block_length = order.block_length;
    return true;
  }

  void try_dot() {
    const Strided& a = gemm_.a();
    const Strided& b = gemm_.b();
    constexpr std::int64_t kMostRows = 32;  // beyond this, packing pays for itself
    if (!runs_along_k(a) || !runs_along_k(b) || m_ > n_ || (m_ > kMostRows && !order_)) return;
    const int most_sums = (registers_ - 4) / (order_ ? order_->ways : 1);
    const int lanes = lanes_for(gemm_.extent(kK));
    const std::int64_t steps = gemm_.summed_items() * divide_up(gemm_.extent(kK), lanes);
    for (int rows = 1; rows <= std::min<std::int64_t>(m_, 8); ++rows) {
      if (even_block(m_, rows) != rows) continue;
      int columns = static_cast<int>(
          std::min<std::int64_t>({n_, std::max(most_sums, 1) / rows, m_ == 1 && steps >= 8 ? 4 : 8}));
      const auto registers_for = [&] {
        return rows * columns + std::min(rows, columns) + 1 +
               (is_byte(gemm_.dtype) ? temporaries_of(gemm_.family->step, columns) : 0);
      };
      while (columns > 1 && registers_for() > registers_) --columns;
      if (columns < 1) return;
      try_dot(rows, columns, lanes, steps);
      if (columns > 4 && rows > 1) try_dot(rows, 4, lanes, steps);
    }
  }

  void try_dot(int rows, int columns, int lanes, std::int64_t steps) {
    const int ways = order_ ? order_->ways : ways_for(rows * columns, steps, registers_ - 4);
    const std::int64_t row_steps = divide_up(gemm_.extent(kK), lanes);
    int unroll = unroll_for(2 * rows * columns, row_steps, ways, repeated_);
    // A long row is read in short strides.
    const bool hides_strides = 2 * row_steps <= loads_to_hide_strides();
    if (hides_strides) unroll = unroll_to_hide_strides(unroll, columns, row_steps, ways);
    // Where all of K has too few loads, several tiles make up for it.
    const auto turns = static_cast<int>(
        std::clamp<std::int64_t>(std::min(divide_up(loads_to_hide_strides(), columns * unroll), n_ / columns),
                                 1, hides_strides ? kMostTurns : 1));
    consider({.tile = {Kind::kDot, 1, rows, turns * columns, lanes, ways, unroll, 1, turns},
              .block_length = gemm_.extent(kK)});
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
    if (results_each == n_ && n_ > 1) return;  // one row to a vector is an outer product
    consider({.tile = {Kind::kLanes, items, 1, results_each, lanes_for(results_each), 1,
                       static_cast<int>(gemm_.extent(kK))},
              .block_length = gemm_.extent(kK)});
  }

  const Gemm& gemm_;
  std::vector<Tiling>* listed_;
  const Machine& machine_;
  const TilingDemands& demands_;
  const std::optional<ProductOrder>& order_ = demands_.order;
  TileCost cost_;
  double least_outer_cycles_ = cost_.least_outer_cycles();
  std::int64_t m_;
  std::int64_t n_;
  std::int64_t k_;
  int full_lanes_;
  int registers_;
  bool shares_tail_ = !machine_.target.avx512() || machine_.core->blends_beside_wide_fmas;
  bool has_prologue_ = gemm_.is_computed(Gemm::kA) || gemm_.is_computed(Gemm::kB);
  bool repeated_;  // the tiles run often enough to be worth a longer compilation
  std::optional<Tiling> best_;
};

}  // namespace

int rows_of_b_in_a_step(const Gemm& gemm) {
  const Strided& b = gemm.b();
  return kernels::is_transposed(b.dtype, b.strides[kK], gemm.b_column_stride())
             ? x86::kChunkBytes / size_of(b.dtype)
             : 1;
}

ir::SumStep step_of(const Gemm& gemm, const Tiling& tiling) {
  return (gemm.family->depth > 1 ? gemm.family : tiling.family)->step;
}

ProductOrder ProductOrder::of(const Gemm& gemm, const Tiling& tiling) {
  return {.along_lanes = tiling.tile.kind == Kind::kDot,
          .ways = tiling.tile.ways,
          .family = tiling.family,
          .block_length = tiling.block_length,
          .batch_in_passes = gemm.summed_items() > 1 && !tiling.is_plain()};
}

std::vector<Tiling> list_tilings(const Gemm& gemm, const Machine& machine, const TilingDemands& demands) {
  std::vector<Tiling> all;
  TilingSearch(gemm, machine, demands, &all).run();
  return all;
}

std::optional<Tiling> choose_tiling(const Gemm& gemm, const Machine& machine, const TilingDemands& demands) {
  if (machine.target.isa != x86::Isa::kNone) return TilingSearch(gemm, machine, demands).run();
  if (!std::isinf(demands.cycles_to_beat)) return std::nullopt;  // the interpreter has only one way
  constexpr double kInterpretedCycles = 10;                      // for one multiply-add
  return Tiling{
      .tile = {.columns = gemm.b_format.is_packed() ? gemm.b_format.panel_columns : 32},
      .family = gemm.b_format.family,
      .block_length = gemm.extent(kK),
      .cycles = kInterpretedCycles * real(gemm.extent(kM)) * real(gemm.extent(kN)) * real(gemm.sum_length())};
}

}  // namespace shapejit::plan
