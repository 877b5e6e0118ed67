#include "plan/contraction/planner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "plan/contraction/prefetching.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::kLineBytes;
using kernels::Matmul;
using kernels::Operand;
using kernels::round_up;

constexpr double kCyclesPerNanosecond = 3;
// Calling a kernel for each matrix costs some 30 ns, which is little beside a compilation or a long product.
constexpr std::int64_t kFewItems = 128;
constexpr double kLongItemNanoseconds = 500;
// A kernel takes two counts. If K is one of them, it holds all the rows, which threads then cannot divide.
constexpr std::int64_t kMostRowsBesideK = 32;

// A gemm in the orientation that is cheaper, and its tiling.
struct TiledGemm {
  Gemm gemm;
  Tiling tiling;
  bool transposed = false;
};

TiledGemm tile(Gemm gemm, const Machine& machine, const std::optional<ProductOrder>& order) {
  if (machine.target.bf16_dot != x86::PairDot::kAbsent && gemm.panel_columns == 0 &&
      gemm.lies_in_pairs(Gemm::kA) && gemm.lies_in_pairs(Gemm::kB))
    gemm.join_pairs();
  const Tiling tiling = choose_tiling(gemm, machine, order);
  if (gemm.panel_columns != 0) return {std::move(gemm), tiling};
  Gemm transposed = gemm.transposed();
  const Tiling other = choose_tiling(transposed, machine, order);
  return other.cycles < tiling.cycles ? TiledGemm{std::move(transposed), other, true}
                                      : TiledGemm{std::move(gemm), tiling};
}

// The product is summed in the order that it would have alone, whatever its epilogue does to its loops.
TiledGemm tile_in_order(const parts::Stage& stage, const Machine& machine) {
  Gemm gemm = find_gemm(stage);
  if (stage.sums.empty()) return tile(std::move(gemm), machine, std::nullopt);
  Gemm alone = find_gemm(stage.sums.front().alone);
  if (gemm.is_tiled_like(alone)) return tile(std::move(gemm), machine, std::nullopt);
  const TiledGemm model = tile(std::move(alone), machine, std::nullopt);
  TiledGemm tiled = tile(std::move(gemm), machine, ProductOrder::of(model.gemm, model.tiling));
  if (std::isinf(tiled.tiling.cycles)) throw std::logic_error("no tiling has a product's order");
  return tiled;
}

class MatmulPlanner {
 public:
  MatmulPlanner(const parts::Stage& stage, const Machine& machine) : stage_(stage), machine_(machine) {}

  MatmulPlan run(double direct_nanoseconds, Fit fit) {
    TiledGemm tiled = tile_in_order(stage_, machine_);
    std::tie(gemm_, tiling_, plan_.transposed) =
        std::tuple(std::move(tiled.gemm), tiled.tiling, tiled.transposed);
    const auto item_bytes = static_cast<double>(gemm_.bytes_of(Gemm::kA) + gemm_.bytes_of(Gemm::kB) +
                                                gemm_.bytes_of(gemm_.output));
    const auto items = static_cast<double>(gemm_.items());
    const double item_nanoseconds = std::max(tiling_.cycles / kCyclesPerNanosecond,
                                             machine_.nanoseconds_to_move(item_bytes * items) / items);
    plan_.nanoseconds = item_nanoseconds * items;
    // Long products are divided between threads, unless the batch has enough for them all.
    const bool divides =
        item_nanoseconds > direct_nanoseconds * static_cast<double>(std::min<std::int64_t>(gemm_.items(), 8));
    // A kernel for one matrix knows no batch strides, which change with the shape. Long batches of tiny
    // matrices cannot afford a call for each, and a large product is general enough as it is.
    if (fit.is_general() && tiling_.kind != Matmul::Tiling::kLanes && gemm_.extent(kOuterK) == 1 &&
        (gemm_.items() <= kFewItems || item_nanoseconds > kLongItemNanoseconds))
      generalize(fit);
    const bool has_passes =
        tiling_.residence != Residence::kWhole || ProductOrder::of(gemm_, tiling_).batch_in_passes;
    if (tiling_.kind != Matmul::Tiling::kLanes && (tiling_.packs_a || divides || is_general_ || has_passes)) {
      plan_blocks();
    } else {
      plan_items(!fit.is_general() && plan_.nanoseconds < direct_nanoseconds && !tiling_.packs_b &&
                 gemm_.outer.rank() == 0);
    }
    if (plan_.mode != MatmulPlan::Mode::kDirect) {
      for (Pass& pass : plan_.passes) plan_prefetching(plan_, machine_, pass.kernel);
    }
    return std::move(plan_);
  }

 private:
  // Takes from the tiling what follows the extents closely. Its ProductOrder stays.
  void generalize(Fit fit) {
    constexpr int kOddWidth = 4;  // vectors, at most, where N does not fill them
    constexpr int kUnroll = 4;
    Matmul::Tile& tile = tiling_.tile;
    const Operand& b = gemm_.b();
    const bool in_panels = tiling_.packs_b || gemm_.panel_columns != 0;
    const bool k_changes = gemm_.extent(kK) * (gemm_.pairs ? 2 : 1) == fit.changing_extent;
    plan_.counts_k = !in_panels && gemm_.extent(kM) <= (k_changes ? kMostRowsBesideK : tile.rows) &&
                     (tiling_.kind == Matmul::Tiling::kDot
                          ? gemm_.extent(kK) > kUnroll * tile.lanes
                          : !kernels::is_transposed(b.dtype, b.strides[kK], gemm_.b_column_stride()));
    if (plan_.counts_k) {
      tile.unroll = std::max(tile.ways, kUnroll);
      tiling_.packs_a = false;
      if (tiling_.residence == Residence::kBlocked) tiling_.residence = Residence::kStreamed;
    }
    if (tiling_.residence == Residence::kBlocked) return;
    is_general_ = true;
    if (tiling_.kind == Matmul::Tiling::kOuter && !in_panels) {
      narrows_ = true;
      if (gemm_.extent(kN) % tile.lanes != 0)
        tile.columns =
            std::min<int>(std::bit_floor(static_cast<unsigned>(tile.columns)), kOddWidth * tile.lanes);
    }
    Gemm stretched = gemm_;
    for (Operand& operand : stretched.loops.operands) operand.strides[kBatch] = 0;
    if (!fit.stretch(stretched.loops.operands, stretched.loops.extents)) return;
    stretched_ = std::move(stretched);
    plan_.length = fit.changing_extent;
  }

  // With the strides that its kernels know.
  const Gemm& described() const { return stretched_ ? *stretched_ : gemm_; }

  // The kernel for the gemm as it stands in memory.
  Matmul describe(bool direct) const {
    Matmul kernel;
    kernel.target = machine_.target;
    kernel.tiling = tiling_.kind;
    kernel.tile = tiling_.tile;
    kernel.pairs = gemm_.pairs || tiling_.pairs;
    std::ranges::copy(gemm_.loops.extents, kernel.extents.begin());
    kernel.epilogue = stage_.program;
    const Gemm& gemm = described();
    kernel.a = gemm.a();
    kernel.b = gemm.b();
    kernel.operands.assign(gemm.loops.operands.begin() + Gemm::kEpilogue, gemm.loops.operands.end());
    kernel.b_column_stride = gemm.b_column_stride();
    kernel.rows_outermost =
        tiling_.kind == Matmul::Tiling::kOuter && gemm_.bytes_of(Gemm::kB) <= machine_.l1_bytes / 2;
    if (direct) return kernel;
    int slot = 0;
    const auto renumber = [&](Operand& operand) {
      std::tie(operand.slot, operand.offset) = std::pair(slot++, 0);
    };
    renumber(kernel.a);
    renumber(kernel.b);
    std::ranges::for_each(kernel.operands, renumber);
    return kernel;
  }

  void read_packed_b(Pass& pass) const {
    pass.kernel.b = pass.b.packed;
    pass.kernel.b_column_stride = gemm_.sum_bytes();
    if (tiling_.pairs) step_by_pairs(pass.kernel);
  }

  // B was packed beforehand, so two of its rows are one row of words.
  static void read_paired_panels(Matmul& kernel) {
    kernel.b = as_pairs(kernel.b);
    kernel.b_column_stride = size_of(DType::kI32);
    step_by_pairs(kernel);
  }

  static void step_by_pairs(Matmul& kernel) {
    kernel.extents[kK] = divide_up(kernel.extents[kK], 2);
    kernel.a = as_pairs(kernel.a);
  }

  void plan_items(bool direct) {
    plan_.mode = direct ? MatmulPlan::Mode::kDirect : MatmulPlan::Mode::kItems;
    Pass& pass = plan_.passes.emplace_back(Pass{.kernel = describe(direct)});
    if (tiling_.pairs && !tiling_.packs_b) read_paired_panels(pass.kernel);
    if (direct) return;
    pass.kernel.extents[kBatch] = kernels::kCount;
    plan_.chunk_items = gemm_.extent(kBatch);
    if (tiling_.packs_b) {
      pass.b = pack_b(gemm_, tiling_, machine_.target, gemm_.extent(kK), gemm_.extent(kK), true);
      read_packed_b(pass);
      const std::int64_t item_bytes =
          round_up(gemm_.extent(kN), tiling_.tile.columns) * pass.b.packed.strides[kN];
      const bool shared = pass.b.packed.strides[kBatch] == 0;
      if (!shared)
        plan_.chunk_items =
            std::clamp<std::int64_t>(machine_.l1_bytes / 4 / item_bytes, 1, plan_.chunk_items);
      plan_.packed_b_bytes = round_up(item_bytes * (shared ? 1 : plan_.chunk_items), kLineBytes);
    }
  }

  void plan_blocks() {
    plan_.mode = MatmulPlan::Mode::kBlocks;
    choose_blocks();
    const std::int64_t k = gemm_.extent(kK);
    const std::int64_t blocks = divide_up(k, plan_.block_length);
    const std::int64_t passes = blocks * plan_.outer_passes;
    if (passes > 1) plan_carry(passes);
    // Between them, these passes are of every kind there is.
    for (const std::int64_t index :
         {std::int64_t{0}, std::int64_t{1}, blocks - 1, blocks, passes - 2, passes - 1}) {
      if (index < 0 || index >= passes) continue;
      add_pass(index == 0, index == passes - 1, k % plan_.block_length != 0 && index % blocks == blocks - 1);
    }
    const Pass& pass = plan_.passes.front();
    if (tiling_.packs_b)
      plan_.packed_b_bytes = round_up(plan_.block_columns * pass.b.packed.strides[kN], kLineBytes);
    if (tiling_.packs_a) plan_.packed_a_bytes = plan_.chunk_rows * pass.a.packed.strides[kM];
  }

  void plan_carry(std::int64_t passes) {
    const std::int64_t columns =
        is_general_
            ? static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(plan_.block_columns)))
            : plan_.block_columns;
    // An odd number of lines spreads the rows over the cache's sets.
    plan_.carry_row_bytes = (divide_up(columns * gemm_.sum_bytes(), kLineBytes) | 1) * kLineBytes;
    const bool needs_totals = passes > kernels::kLongestChain && ir::is_float(gemm_.sum_type);
    const std::int64_t totals_row_bytes =
        needs_totals ? round_up(columns * size_of(DType::kF64), kLineBytes) : 0;
    const std::int64_t most_rows = 2 * machine_.l2_bytes / (plan_.carry_row_bytes + totals_row_bytes);
    if (!plan_.counts_k) plan_.block_rows = even_block(gemm_.extent(kM), most_rows, tiling_.tile.rows);
    plan_.chunk_rows = std::min(plan_.chunk_rows, plan_.block_rows);
    plan_.carry_bytes = plan_.block_rows * plan_.carry_row_bytes;
    plan_.totals_bytes = plan_.block_rows * totals_row_bytes;
  }

  void choose_blocks() {
    const Matmul::Tile& tile = tiling_.tile;
    const std::int64_t m = gemm_.extent(kM);
    const std::int64_t n = gemm_.extent(kN);
    plan_.block_length = tiling_.block_length;
    plan_.block_rows = plan_.chunk_rows = round_up(m, tile.rows);
    plan_.block_columns = round_up(n, tile.columns);
    if (tiling_.is_plain()) return;

    plan_.outer_passes = gemm_.extent(kOuterK);
    const std::int64_t cached_elements = machine_.l2_bytes / 2 / gemm_.sum_bytes();
    if (tiling_.residence == Residence::kStreamed) {
      // The cache holds the carried sums, while B passes through.
      plan_.block_columns = even_block(n, cached_elements / m, tile.columns);
      return;
    }
    plan_.block_columns = even_block(n, cached_elements / plan_.block_length, tile.columns);
    // A call takes one row of tiles, or as many as hide its cost, or as fill the lines of a column-major A.
    constexpr std::int64_t kCallFmas = 1 << 16;
    const std::int64_t least_rows =
        tiling_.packs_a && gemm_.a().strides[kK] != size_of(gemm_.a().dtype) ? 96 : 1;
    plan_.chunk_rows = round_up(
        std::clamp(kCallFmas / (plan_.block_length * plan_.block_columns), std::min(least_rows, m), m),
        tile.rows);
  }

  void add_pass(bool first, bool last, bool is_short) {
    for (const Pass& pass : plan_.passes) {
      if (pass.first == first && pass.last == last && pass.is_short == is_short) return;
    }
    const std::int64_t length = is_short ? gemm_.extent(kK) % plan_.block_length : plan_.block_length;
    Pass& pass = plan_.passes.emplace_back(
        Pass{.first = first, .last = last, .is_short = is_short, .kernel = describe(false)});
    Matmul& kernel = pass.kernel;
    kernel.m_remainder = static_cast<int>(gemm_.extent(kM) % kernel.tile.rows);
    kernel.n_remainder =
        static_cast<int>(gemm_.extent(kN) % (narrows_ ? kernel.tile.lanes : kernel.tile.columns));
    kernel.narrows = narrows_;
    kernel.extents = {1, kernels::kCount, kernels::kSecondCount, gemm_.extent(kOuterK) / plan_.outer_passes,
                      length};
    if (plan_.counts_k) {
      kernel.extents[kM] = gemm_.extent(kM);
      kernel.extents[kK] = kernels::kCount;
      kernel.k_remainder = static_cast<int>(length % kernel.k_round());
      kernel.k_blocks = kernels::SumBlocks::within(length, kernel.shortest_block(kK));
    }
    for (Operand* operand : {&kernel.a, &kernel.b}) operand->strides[kBatch] = 0;
    for (Operand& operand : kernel.operands) operand.strides[kBatch] = 0;
    // What is read again and again should be the factor that the cache can hold.
    if (tiling_.kind == Matmul::Tiling::kOuter && gemm_.bytes_of(Gemm::kA) > machine_.l2_bytes / 2)
      kernel.rows_outermost = true;
    if (tiling_.residence != Residence::kWhole)
      kernel.rows_outermost = tiling_.residence == Residence::kBlocked;
    // Either order is the same code, so let it be the same kernel.
    if (gemm_.extent(kM) <= kernel.tile.rows && tiling_.residence != Residence::kStreamed)
      kernel.rows_outermost = true;

    if (tiling_.packs_b) {
      pass.b = pack_b(described(), tiling_, machine_.target, length, plan_.block_length, false);
      read_packed_b(pass);
    } else if (tiling_.pairs) {
      read_paired_panels(kernel);
    }
    if (tiling_.packs_a) {
      pass.a = pack_a(described(), tiling_, machine_.target, length, plan_.block_length);
      kernel.a = pass.a.packed;
    }
    if (stretched_) {
      kernel.length_slot = plan_.slot(MatmulPlan::kLength);
      for (auto* copies : {&pass.a.whole, &pass.b.whole, &pass.b.edge}) {
        for (kernels::Elementwise& copy : *copies) copy.length_slot = Packing::kLengthSlot;
      }
    }
    const DType sum_dtype = ir::storage_type(gemm_.sum_type);
    const Operand carry{
        plan_.slot(MatmulPlan::kCarry), sum_dtype, {0, plan_.carry_row_bytes, gemm_.sum_bytes(), 0, 0}};
    if (!first) kernel.carry = carry;
    if (!last) {
      kernel.epilogue = copy_program(sum_dtype, sum_dtype, machine_.target.features());
      kernel.operands = {carry};
    }
  }

  const parts::Stage& stage_;
  const Machine& machine_;
  MatmulPlan plan_;
  Gemm& gemm_ = plan_.gemm;
  Tiling& tiling_ = plan_.tiling;
  std::optional<Gemm> stretched_;
  bool is_general_ = false;
  bool narrows_ = false;
};

}  // namespace

MatmulPlan plan_matmul(const parts::Stage& stage, const Machine& machine, double direct_nanoseconds,
                       Fit fit) {
  return MatmulPlanner(stage, machine).run(direct_nanoseconds, fit);
}

// Blocks are cut further until every thread has the same number, or so many that the odd one does not matter.
Grid MatmulPlan::grid(int threads) const {
  const std::int64_t m = gemm.extent(kM);
  const std::int64_t n = gemm.extent(kN);
  const std::int64_t row_tiles = counts_k ? 1 : divide_up(m, tiling.tile.rows);
  const std::int64_t column_tiles = divide_up(n, tiling.tile.columns);
  const Grid least{divide_up(m, block_rows), divide_up(n, block_columns)};
  if (threads == 1) return least;
  // A block packs its columns of B and reads its rows of A, each at about this many multiply-adds an element.
  const double b_cost = tiling.packs_b ? 24 : 4;
  const double a_cost = tiling.packs_a ? 16 : 8;
  Grid best = least;
  double best_cost = 0;
  for (std::int64_t rows = least.row_blocks; rows <= std::min(row_tiles, least.row_blocks + threads);
       ++rows) {
    const std::int64_t others = gemm.items() * rows;
    const std::int64_t filling = divide_up(round_up(others * least.column_blocks, threads), others);
    for (std::int64_t columns : {least.column_blocks, std::max(least.column_blocks, filling - 1), filling}) {
      columns = std::min(columns, column_tiles);
      const auto height = static_cast<double>(std::min(m, round_up(divide_up(m, rows), tiling.tile.rows)));
      // A thread that takes whole bands of rows meets the narrow blocks as well as the wide.
      const double width =
          others % threads == 0
              ? static_cast<double>(n) / static_cast<double>(columns)
              : static_cast<double>(std::min(n, divide_up(column_tiles, columns) * tiling.tile.columns));
      const double cost = static_cast<double>(divide_up(others * columns, threads)) *
                          (height * width + b_cost * width + a_cost * height);
      if (best_cost == 0 || cost < best_cost)
        std::tie(best, best_cost) = std::pair(Grid{rows, columns}, cost);
    }
  }
  return best;
}

ResultBlock MatmulPlan::block(const Grid& grid, std::int64_t index) const {
  const auto part = [](std::int64_t extent, std::int64_t tile, std::int64_t parts, std::int64_t which) {
    const std::int64_t tiles = divide_up(extent, tile);
    const auto start = [&](std::int64_t each) {
      return std::min(extent, (each * (tiles / parts) + std::min(each, tiles % parts)) * tile);
    };
    return Range{start(which), start(which + 1) - start(which)};
  };
  const std::int64_t band = index / grid.column_blocks;
  return {band / grid.row_blocks,
          part(gemm.extent(kM), tiling.tile.rows, grid.row_blocks, band % grid.row_blocks),
          part(gemm.extent(kN), tiling.tile.columns, grid.column_blocks, index % grid.column_blocks)};
}

std::string MatmulPlan::explain() const {
  const auto number = [](std::int64_t value) { return std::to_string(value); };
  std::vector<std::int64_t> batch = gemm.outer.extents;
  if (gemm.extent(kBatch) > 1) batch.push_back(gemm.extent(kBatch));
  std::string text = "matmul, collapsed to batch " + list_text(batch) +
                     ", M=" + number(gemm.extent(transposed ? kN : kM)) +
                     ", N=" + number(gemm.extent(transposed ? kM : kN)) +
                     ", K=" + number(gemm.extent(kK) * (gemm.pairs ? 2 : 1));
  if (gemm.extent(kOuterK) > 1) text += ", summed over a batch of " + number(gemm.extent(kOuterK));
  if (gemm.pairs) text += "\nbelow, K counts pairs of bf16 values";
  if (transposed)
    text += "\ncomputed as its transpose: below, M and N have changed places, and so have A and B";
  text += "\nstrategy: ";
  switch (tiling.kind) {
    case Matmul::Tiling::kLanes:
      text += "tiny, with matrices packed across vector lanes";
      break;
    case Matmul::Tiling::kDot:
      text += "skinny, with dot products along K";
      break;
    case Matmul::Tiling::kOuter:
      text += tiling.residence == Residence::kBlocked
                  ? "large, with outer products over blocks of B that stay in the cache"
              : tiling.residence == Residence::kStreamed ? "skinny, with outer products while B streams past"
                                                         : "small, with outer products";
      text += gemm.panel_columns != 0 ? "; B was packed beforehand"
              : tiling.packs_b        ? "; B is packed"
                                      : "; B is read in place";
      if (tiling.packs_a) text += "; A is packed";
  }
  if (mode == Mode::kDirect) return text + "\none exact kernel on the calling thread\n";
  if (mode == Mode::kItems) {
    text += "\nthe kernel's count is whole matrices, which threads divide";
  } else {
    text += "\nblocks of up to " + number(block_rows) + " rows, " + number(block_columns) + " columns and " +
            number(block_length) + " of K; threads divide the batch, the rows and the columns";
  }
  return text +
         (scratch_bytes() > 0 ? "\nscratch: " + number(scratch_bytes()) + " bytes for each thread\n" : "\n");
}

}  // namespace shapejit::plan
