#include "plan/contraction/prefetching.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/patch.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::divide_up;
using kernels::Matmul;
using kernels::Operand;

constexpr std::int64_t kFromL2Bytes = 1024;  // ahead of its loads, to cover the second-level cache's latency
constexpr std::int64_t kFromMemoryBytes = 2048;  // and to cover the third's

// Where B is read in place, several rows at a time, each row is a stream of its own.
constexpr std::int64_t kAlongStreamedRowBytes = 256;
constexpr std::int64_t kAlongDotRowBytes = 512;

// An address that moves with the loops only along `dim`, as the operand does.
Operand ahead_of(const Operand& operand, int slot, kernels::MatmulDim dim, std::int64_t offset) {
  Operand ahead{slot, operand.dtype, std::vector<std::int64_t>(kMatmulDims), offset};
  ahead.strides[dim] = operand.strides[dim];
  return ahead;
}

// While one item is multiplied, the next one's operands come in from wherever they are.
void look_ahead_to_items(const MatmulPlan& plan, const Machine& machine, Matmul& kernel) {
  const Gemm& gemm = plan.gemm;
  const std::int64_t item_bytes =
      gemm.bytes_of(Gemm::kA) + gemm.bytes_of(Gemm::kB) + gemm.bytes_of(gemm.output);
  const std::int64_t all_bytes = item_bytes * gemm.items();
  const bool to_l1 = item_bytes <= machine.l1_bytes / 2;
  if (all_bytes <= (to_l1 ? machine.l1_bytes : machine.l2_bytes) || item_bytes > machine.l2_bytes / 2) return;
  const Matmul::Tile& tile = kernel.tile;
  const bool lanes = kernel.tiling == Matmul::Tiling::kLanes;
  const std::int64_t tiles =
      lanes ? 1 : divide_up(gemm.extent(kM), tile.rows) * divide_up(gemm.extent(kN), tile.columns);
  const std::int64_t items_ahead =
      plan.tiling.packs_b ? plan.chunk_items : divide_up(kFromMemoryBytes, item_bytes);
  // The processor keeps up by itself with whole, aligned lines that the second-level cache holds.
  const bool keeps_up =
      (lanes ? tile.columns : gemm.extent(kN)) * gemm.sum_bytes() % kernels::kLineBytes == 0 &&
      all_bytes <= machine.l2_bytes;

  for (const int index : {Gemm::kA, Gemm::kB, gemm.output}) {
    const Operand& operand = gemm.loops.operands[index];
    const auto& strides = operand.strides;
    if (strides[kBatch] == 0 || (keeps_up && (lanes || index == gemm.output))) continue;
    auto [rows, columns] = Gemm::dims_of(index);
    if (std::abs(strides[rows]) < std::abs(strides[columns])) std::swap(rows, columns);
    const int size = size_of(operand.dtype);
    const auto [begin, end] = kernels::block_span({tile.items, gemm.extent(rows), gemm.extent(columns)},
                                                  {strides[kBatch], strides[rows], strides[columns]}, size);
    const int slot = index == Gemm::kB ? plan.slot(MatmulPlan::kSourceB) : index;
    const std::int64_t next = items_ahead * strides[kBatch];
    if (end - begin <= 2 * gemm.bytes_of(index) * tile.items) {
      const std::int64_t share = divide_up(end - begin, tiles);
      kernel.lookaheads.push_back({ahead_of(operand, slot, kBatch, next + begin), 1, share, share, to_l1});
    } else if (strides[columns] == size && !lanes) {
      kernel.lookaheads.push_back({ahead_of(operand, slot, kBatch, next), divide_up(gemm.extent(rows), tiles),
                                   strides[rows], gemm.extent(columns) * size, to_l1});
    }
  }
}

// While one chunk of rows is multiplied, the next one's A and carried sums come in.
void look_ahead_to_rows(const MatmulPlan& plan, const Machine& machine, Matmul& kernel) {
  const Gemm& gemm = plan.gemm;
  const std::int64_t tiles = plan.chunk_rows / kernel.tile.rows * (plan.block_columns / kernel.tile.columns);
  if (kernel.carry) {
    const std::int64_t bytes = plan.chunk_rows * plan.carry_row_bytes;
    kernel.lookaheads.push_back({ahead_of(*kernel.carry, kernel.carry->slot, kBatch, bytes), 1,
                                 divide_up(bytes, tiles), divide_up(bytes, tiles)});
  }
  if (gemm.bytes_of(Gemm::kA) * gemm.items() <= machine.l2_bytes / 4) return;
  const Operand& a = gemm.a();
  const int size = size_of(a.dtype);
  Operand next = ahead_of(a, plan.slot(MatmulPlan::kSourceA), kBatch, plan.chunk_rows * a.strides[kM]);
  next.strides[kBatch] = 0;
  if (a.strides[kK] == size) {
    kernel.lookaheads.push_back(
        {next, divide_up(plan.chunk_rows, tiles), a.strides[kM], plan.block_length * size});
  } else if (a.strides[kM] == size) {
    kernel.lookaheads.push_back(
        {next, divide_up(plan.block_length, tiles), a.strides[kK], plan.chunk_rows * size});
  }
}

// The tiles of one strip of columns share the fetching of B's next panel.
void look_ahead_to_panel(const MatmulPlan& plan, Matmul& kernel) {
  const Operand& b = plan.gemm.b();
  const std::int64_t share = divide_up(plan.block_length * b.strides[kK], plan.chunk_rows / kernel.tile.rows);
  kernel.lookaheads.push_back(
      {ahead_of(b, Gemm::kB, kN, kernel.tile.columns * b.strides[kN]), 1, share, share});
}

}  // namespace

void plan_prefetching(const MatmulPlan& plan, const Machine& machine, Matmul& kernel) {
  const Gemm& gemm = plan.gemm;
  const bool outer_products = kernel.tiling == Matmul::Tiling::kOuter;
  const bool blocks = plan.mode == MatmulPlan::Mode::kBlocks;
  const std::int64_t row_bytes = std::int64_t{kernel.tile.columns} * size_of(kernel.b.dtype);
  const auto rows_of_b = [&](std::int64_t bytes) {
    return kernel.b.strides[kK] * std::max<std::int64_t>(2, bytes / row_bytes);
  };
  const bool writes_carry = kernel.operands.back().slot == plan.slot(MatmulPlan::kCarry);
  kernel.prefetch_outputs =
      blocks && outer_products &&
      !(writes_carry && (kernel.carry || plan.tiling.residence == Residence::kStreamed)) &&
      gemm.bytes_of(gemm.output) * gemm.items() > machine.l2_bytes / 2;

  if (blocks && plan.tiling.residence == Residence::kBlocked) {
    if (plan.block_columns * plan.block_length * gemm.sum_bytes() > machine.l1_bytes)
      kernel.b_prefetch_bytes = rows_of_b(kFromL2Bytes);
    look_ahead_to_rows(plan, machine, kernel);
  } else if (blocks && plan.tiling.residence == Residence::kStreamed) {
    const bool rereads = plan.chunk_rows > kernel.tile.rows;
    if (rereads) kernel.b_prefetch_bytes = rows_of_b(kFromL2Bytes);
    if (rereads && gemm.panel_columns != 0) look_ahead_to_panel(plan, kernel);
    if (!machine.zen && gemm.panel_columns == 0 && gemm.extent(kM) > 2)
      kernel.b_prefetch_bytes = kAlongStreamedRowBytes;
  } else if (!blocks && gemm.extent(kBatch) > 1 && gemm.extent(kOuterK) == 1 &&
             (gemm.extent(kM) > 2 || kernel.tiling == Matmul::Tiling::kLanes)) {
    look_ahead_to_items(plan, machine, kernel);
  } else if (gemm.bytes_of(Gemm::kB) * (gemm.b().strides[kBatch] != 0 ? gemm.items() : 1) >
             machine.l2_bytes) {
    if (outer_products && !plan.tiling.packs_b && !(machine.zen && gemm.extent(kM) <= 2))
      kernel.b_prefetch_bytes = rows_of_b(kFromMemoryBytes);
    if (kernel.tiling == Matmul::Tiling::kDot && !machine.zen) kernel.b_prefetch_bytes = kAlongDotRowBytes;
  }
}

}  // namespace shapejit::plan
