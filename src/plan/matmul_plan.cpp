#include "plan/matmul_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/patch.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::kLineBytes;
using kernels::Matmul;
using kernels::MatmulDim;
using kernels::Operand;
using kernels::round_up;

constexpr double kCyclesPerNanosecond = 3;

// The largest multiple of `step` up to `most` that cuts `extent` into blocks of nearly one size.
std::int64_t even_block(std::int64_t extent, std::int64_t most, std::int64_t step) {
  const std::int64_t steps = divide_up(extent, step);
  return divide_up(steps, divide_up(steps, std::max<std::int64_t>(1, most / step))) * step;
}

std::pair<MatmulDim, MatmulDim> matrix_dims(int operand) {
  if (operand == Gemm::kA) return {kM, kK};
  return operand == Gemm::kB ? std::pair(kK, kN) : std::pair(kM, kN);
}

class MatmulPlanner {
 public:
  MatmulPlanner(const graph::Stage& stage, const Machine& machine) : stage_(stage), machine_(machine) {}

  MatmulPlan run(double direct_nanoseconds) {
    choose_orientation();
    const double item_nanoseconds = tiling_.cycles / kCyclesPerNanosecond;
    plan_.nanoseconds = item_nanoseconds * static_cast<double>(gemm_.items());
    // Long products are divided between threads, unless the batch has enough for them all.
    const bool divides =
        item_nanoseconds > direct_nanoseconds * static_cast<double>(std::min<std::int64_t>(gemm_.items(), 8));
    if (tune("BLOCKS", tiling_.packs_a || divides || (tiling_.packs_b && !b_stays_cached(gemm_, machine_))) &&
        tiling_.kind != Matmul::Tiling::kLanes) {
      plan_blocks();
    } else {
      plan_items(plan_.nanoseconds < direct_nanoseconds && !tiling_.packs_b && gemm_.outer.rank() == 0);
    }
    return std::move(plan_);
  }

 private:
  void choose_orientation() {
    gemm_ = find_gemm(stage_);
    tiling_ = choose_tiling(gemm_, machine_);
    Gemm transposed = gemm_.transposed();
    if (const Tiling other = choose_tiling(transposed, machine_);
        tune("SWAP", other.cycles < tiling_.cycles)) {
      gemm_ = std::move(transposed);
      tiling_ = other;
      plan_.transposed = true;
    }
  }

  // The kernel for the gemm as it stands in memory.
  Matmul describe(bool direct) const {
    Matmul kernel;
    kernel.target = machine_.target;
    kernel.tiling = tiling_.kind;
    kernel.tile = tiling_.tile;
    std::ranges::copy(gemm_.loops.extents, kernel.extents.begin());
    kernel.epilogue = stage_.program;
    kernel.a = gemm_.a();
    kernel.b = gemm_.b();
    kernel.operands.assign(gemm_.loops.operands.begin() + Gemm::kEpilogue, gemm_.loops.operands.end());
    kernel.b_column_stride = gemm_.extent(kN) == 1 ? size_of(kernel.b.dtype) : kernel.b.strides[kN];
    kernel.rows_outermost =
        tiling_.kind == Matmul::Tiling::kOuter && tune("MOUT", bytes_of(Gemm::kB) <= machine_.l1_bytes / 2);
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

  std::int64_t bytes_of(int operand) const {
    const auto [rows, columns] = matrix_dims(operand);
    return gemm_.extent(rows) * gemm_.extent(columns) * size_of(gemm_.loops.operands[operand].dtype) *
           (operand < Gemm::kEpilogue ? gemm_.extent(kOuterK) : 1);
  }

  void read_packed_b(Pass& pass) const {
    pass.kernel.b = pass.b.packed;
    pass.kernel.b_column_stride = gemm_.sum_bytes();
  }

  // A B that comes from memory, and is read where it lies, is fetched some way ahead.
  void prefetch_streamed_b(Matmul& kernel) const {
    if (tiling_.kind != Matmul::Tiling::kOuter || tiling_.packs_b ||
        bytes_of(Gemm::kB) * (gemm_.b().strides[kBatch] != 0 ? gemm_.items() : 1) <= machine_.l2_bytes)
      return;
    const std::int64_t row_bytes = std::int64_t{tiling_.tile.columns} * size_of(gemm_.b().dtype);
    kernel.b_prefetch_bytes =
        gemm_.b().strides[kK] * std::max<std::int64_t>(tune("SMIN", 2), tune("SPF", 2048) / row_bytes);
  }

  void plan_items(bool direct) {
    plan_.mode = direct ? MatmulPlan::Mode::kDirect : MatmulPlan::Mode::kItems;
    Pass& pass = plan_.passes.emplace_back(Pass{.kernel = describe(direct)});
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
    if (gemm_.extent(kBatch) > 1 && gemm_.extent(kM) > 2) {
      look_ahead_to_items(pass.kernel);
    } else {
      prefetch_streamed_b(pass.kernel);
    }
  }

  // While one item is multiplied, the next one's operands come in from wherever they are.
  void look_ahead_to_items(Matmul& kernel) const {
    const std::int64_t item_bytes = bytes_of(Gemm::kA) + bytes_of(Gemm::kB) + bytes_of(gemm_.output);
    const bool to_l1 = item_bytes <= machine_.l1_bytes / 2;
    if (item_bytes * gemm_.items() <= (to_l1 ? machine_.l1_bytes : machine_.l2_bytes / 2) ||
        item_bytes > machine_.l2_bytes / 2 || gemm_.extent(kOuterK) > 1)
      return;
    const Matmul::Tile& tile = tiling_.tile;
    const bool lanes = tiling_.kind == Matmul::Tiling::kLanes;
    const std::int64_t tiles =
        lanes ? 1 : divide_up(gemm_.extent(kM), tile.rows) * divide_up(gemm_.extent(kN), tile.columns);
    const std::int64_t items_ahead =
        tiling_.packs_b ? plan_.chunk_items : divide_up(tune("AHEAD", 1536), item_bytes);
    for (const int index : {Gemm::kA, Gemm::kB, gemm_.output}) {
      const Operand& operand = gemm_.loops.operands[index];
      // The processor keeps up with whole, aligned lines that the second-level cache holds.
      const bool whole_lines =
          (lanes ? tile.columns : gemm_.extent(kN)) * gemm_.sum_bytes() % kLineBytes == 0;
      const bool keeps_up = whole_lines && (lanes || index == gemm_.output || !to_l1) &&
                            item_bytes * gemm_.items() <= machine_.l2_bytes;
      if (operand.strides[kBatch] == 0 || (tune("LOOK", keeps_up ? 0 : 7) >> std::min(index, 2) & 1) == 0)
        continue;
      auto [rows, columns] = matrix_dims(index);
      if (std::abs(operand.strides[rows]) < std::abs(operand.strides[columns])) std::swap(rows, columns);
      const int size = size_of(operand.dtype);
      const x86::Readable span = kernels::block_span(
          {tile.items, gemm_.extent(rows), gemm_.extent(columns)},
          {operand.strides[kBatch], operand.strides[rows], operand.strides[columns]}, size);
      const int slot = index == Gemm::kB ? plan_.slot(MatmulPlan::kSourceB) : index;
      kernels::Lookahead ahead{.start = {slot,
                                         operand.dtype,
                                         {operand.strides[kBatch], 0, 0, 0, 0},
                                         items_ahead * operand.strides[kBatch]},
                               .to_l1 = tune("L1", to_l1) != 0};
      if (span.end - span.begin <= 2 * bytes_of(index) * tile.items) {
        ahead.start.offset += span.begin;
        ahead.row_bytes = ahead.row_stride = divide_up(span.end - span.begin, tiles);
      } else if (operand.strides[columns] == size && divide_up(gemm_.extent(rows), tiles) <= 16 && !lanes) {
        ahead.rows = divide_up(gemm_.extent(rows), tiles);
        ahead.row_stride = operand.strides[rows];
        ahead.row_bytes = gemm_.extent(columns) * size;
      } else {
        continue;
      }
      kernel.lookaheads.push_back(ahead);
    }
  }

  // B's block stays in the second-level cache while A streams past it, a few rows at a time.
  void plan_blocks() {
    plan_.mode = MatmulPlan::Mode::kBlocks;
    const Matmul::Tile& tile = tiling_.tile;
    const std::int64_t m = gemm_.extent(kM);
    const std::int64_t n = gemm_.extent(kN);
    const std::int64_t k = gemm_.extent(kK);
    plan_.block_length = k;
    plan_.block_rows = plan_.chunk_rows = round_up(m, tile.rows);
    plan_.block_columns = round_up(n, tile.columns);
    if (!tiling_.packs_b) {
      Pass& pass = plan_.passes.emplace_back(Pass{.kernel = describe_block()});
      if (pass.kernel.b.strides[kK] != 0 && bytes_of(Gemm::kA) > machine_.l2_bytes / 2 &&
          b_stays_cached(gemm_, machine_))
        pass.kernel.rows_outermost = true;
      return prefetch_streamed_b(pass.kernel);
    }

    const std::int64_t block_elements = tune("BLOCK", machine_.l2_bytes / 2) / gemm_.sum_bytes();
    const std::int64_t most_length =
        tune("KC", std::max(machine_.l1_bytes / 8 / gemm_.sum_bytes(), std::int64_t{2}));
    if (k > most_length)
      plan_.block_length = even_block(k, most_length, std::min<std::int64_t>(16, most_length / 2 * 2));
    plan_.block_columns = even_block(n, block_elements / plan_.block_length, tile.columns);
    const std::int64_t blocks = divide_up(k, plan_.block_length);
    const std::int64_t passes = blocks * gemm_.extent(kOuterK);
    if (passes > 1) {
      plan_.carry_row_bytes =
          (divide_up(plan_.block_columns * gemm_.sum_bytes(), kLineBytes) | 1) * kLineBytes;
      plan_.block_rows =
          even_block(m, tune("CARRY", 2 * machine_.l2_bytes) / plan_.carry_row_bytes, tile.rows);
      plan_.carry_bytes = plan_.block_rows * plan_.carry_row_bytes;
    }
    // A call takes one row of tiles, or as many as hide its cost, or as fill the lines of a column-major A.
    const std::int64_t call_fmas = 1 << 16;
    const std::int64_t least_rows =
        tiling_.packs_a && gemm_.a().strides[kK] != size_of(gemm_.a().dtype) ? 48 : 1;
    plan_.chunk_rows =
        round_up(std::max(least_rows, call_fmas / (plan_.block_length * plan_.block_columns)), tile.rows);

    // The first two passes and the last two meet every kind there is.
    for (const std::int64_t index :
         {std::int64_t{0}, std::int64_t{1}, blocks - 1, blocks, passes - 2, passes - 1}) {
      if (index >= 0 && index < passes)
        add_pass(index == 0, index == passes - 1,
                 k % plan_.block_length != 0 && index % blocks == blocks - 1);
    }
    const Pass& pass = plan_.passes.front();
    plan_.packed_b_bytes = round_up(plan_.block_columns * pass.b.packed.strides[kN], kLineBytes);
    if (tiling_.packs_a) plan_.packed_a_bytes = plan_.chunk_rows * pass.a.packed.strides[kM];
  }

  Matmul describe_block() const {
    Matmul kernel = describe(false);
    kernel.m_remainder = static_cast<int>(gemm_.extent(kM) % kernel.tile.rows);
    kernel.n_remainder = static_cast<int>(gemm_.extent(kN) % kernel.tile.columns);
    kernel.extents[kBatch] = 1;
    kernel.extents[kM] = kernels::kCount;
    kernel.extents[kN] = kernels::kSecondCount;
    for (Operand* operand : {&kernel.a, &kernel.b}) operand->strides[kBatch] = 0;
    for (Operand& operand : kernel.operands) operand.strides[kBatch] = 0;
    kernel.prefetch_outputs = tune("CPF", bytes_of(gemm_.output) * gemm_.items() > machine_.l2_bytes / 2 &&
                                              tiling_.kind == Matmul::Tiling::kOuter) != 0;
    return kernel;
  }

  void add_pass(bool first, bool last, bool is_short) {
    for (const Pass& pass : plan_.passes) {
      if (pass.first == first && pass.last == last && pass.is_short == is_short) return;
    }
    const std::int64_t length = is_short ? gemm_.extent(kK) % plan_.block_length : plan_.block_length;
    Pass& pass = plan_.passes.emplace_back(
        Pass{first,
             last,
             is_short,
             {},
             pack_b(gemm_, tiling_, machine_.target, length, plan_.block_length, false),
             describe_block()});
    Matmul& kernel = pass.kernel;
    kernel.rows_outermost = true;
    kernel.pairs = tiling_.pairs;
    kernel.extents[kOuterK] = 1;
    kernel.extents[kK] = divide_up(length, tiling_.pairs ? 2 : 1);
    read_packed_b(pass);
    if (plan_.block_columns * plan_.block_length * gemm_.sum_bytes() > machine_.l1_bytes)
      kernel.b_prefetch_bytes = tune("BPF", 1024);
    if (tiling_.packs_a) {
      pass.a = pack_a(gemm_, tiling_, machine_.target, length, plan_.block_length);
      kernel.a = pass.a.packed;
    }
    const DType sum_dtype = ir::storage_type(gemm_.sum_type);
    const Operand carry{
        plan_.slot(MatmulPlan::kCarry), sum_dtype, {0, plan_.carry_row_bytes, gemm_.sum_bytes(), 0, 0}};
    if (!first) kernel.carry = carry;
    if (!last) {
      kernel.epilogue = copy_program(sum_dtype, sum_dtype, machine_.target.features());
      kernel.operands = {carry};
    }
    look_ahead_to_rows(kernel, length);
    if (!first && tune("CARRYPF", 1)) {
      const std::int64_t columns = tiling_.tile.columns;
      Operand next = carry;
      next.strides.assign(kMatmulDims, 0);
      next.offset = plan_.chunk_rows * plan_.carry_row_bytes;
      const std::int64_t bytes =
          divide_up(tiling_.tile.rows * plan_.carry_row_bytes, plan_.block_columns / columns);
      kernel.lookaheads.push_back({next, 1, bytes, bytes});
      if (!last) kernel.prefetch_outputs = false;
    }
  }

  // While one chunk of A's rows is multiplied, the next comes in.
  void look_ahead_to_rows(Matmul& kernel, std::int64_t length) const {
    const Operand& a = gemm_.a();
    const int size = size_of(a.dtype);
    if (bytes_of(Gemm::kA) * gemm_.items() <= machine_.l2_bytes / 4 || !tune("APF", 1)) return;
    const std::int64_t tiles =
        plan_.chunk_rows / kernel.tile.rows * (plan_.block_columns / kernel.tile.columns);
    const Operand next{plan_.slot(MatmulPlan::kSourceA), a.dtype, std::vector<std::int64_t>(kMatmulDims),
                       plan_.chunk_rows * a.strides[kM]};
    if (a.strides[kK] == size) {
      kernel.lookaheads.push_back({next, divide_up(plan_.chunk_rows, tiles), a.strides[kM], length * size});
    }
  }

  const graph::Stage& stage_;
  const Machine& machine_;
  MatmulPlan plan_;
  Gemm& gemm_ = plan_.gemm;
  Tiling& tiling_ = plan_.tiling;
};

}  // namespace

MatmulPlan plan_matmul(const graph::Stage& stage, const Machine& machine, double direct_nanoseconds) {
  return MatmulPlanner(stage, machine).run(direct_nanoseconds);
}

// Blocks are cut further until every thread has the same number, or so many that the odd one does not matter.
Grid MatmulPlan::grid(int threads) const {
  const std::int64_t m = gemm.extent(kM);
  const std::int64_t n = gemm.extent(kN);
  const std::int64_t row_tiles = divide_up(m, tiling.tile.rows);
  const std::int64_t column_tiles = divide_up(n, tiling.tile.columns);
  const Grid least{divide_up(m, block_rows), divide_up(n, block_columns)};
  if (threads == 1) return least;
  // A block packs its columns of B and reads its rows of A, each at about this many multiply-adds an element.
  const double b_cost = tiling.packs_b ? 24 : 4;
  const double a_cost = tiling.packs_a ? 12 : 4;
  Grid best = least;
  double best_cost = 0;
  for (std::int64_t rows = least.row_blocks; rows <= std::min(row_tiles, least.row_blocks + threads);
       ++rows) {
    const std::int64_t others = gemm.items() * rows;
    const std::int64_t filling = divide_up(round_up(others * least.column_blocks, threads), others);
    for (std::int64_t columns : {least.column_blocks, std::max(least.column_blocks, filling - 1), filling}) {
      columns = std::min(columns, column_tiles);
      const auto height = static_cast<double>(std::min(m, divide_up(row_tiles, rows) * tiling.tile.rows));
      const auto width =
          static_cast<double>(std::min(n, divide_up(column_tiles, columns) * tiling.tile.columns));
      const double cost = static_cast<double>(divide_up(others * columns, threads)) *
                          (height * width + b_cost * width + a_cost * height);
      if (best_cost == 0 || cost < best_cost)
        std::tie(best, best_cost) = std::pair(Grid{rows, columns}, cost);
    }
  }
  return best;
}

std::string MatmulPlan::explain() const {
  const auto number = [](std::int64_t value) { return std::to_string(value); };
  std::vector<std::int64_t> batch = gemm.outer.extents;
  if (gemm.extent(kBatch) > 1) batch.push_back(gemm.extent(kBatch));
  std::string text = "matmul, collapsed to batch " + list_text(batch) +
                     ", M=" + number(gemm.extent(transposed ? kN : kM)) +
                     ", N=" + number(gemm.extent(transposed ? kM : kN)) + ", K=" + number(gemm.extent(kK));
  if (gemm.extent(kOuterK) > 1) text += ", summed over a batch of " + number(gemm.extent(kOuterK));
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
      text += !tiling.packs_b  ? "outer products, without packing"
              : tiling.packs_a ? "outer products, with A and B packed"
                               : "outer products, with B packed";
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
