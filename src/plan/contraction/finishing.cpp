#include "plan/contraction/finishing.hpp"

#include <array>
#include <cstdlib>
#include <utility>

#include "ir/fold.hpp"
#include "plan/elementwise/walk.hpp"

namespace shapejit::plan {

using enum kernels::MatmulDim;

// For each row: a row of ones, times the matrix that has that row of each chunk.
kernels::Matmul describe_fold(const ProductBlocks& blocks, const x86::Target& target,
                              LaunchBuilder& builder) {
  constexpr int kVectors = 2;
  constexpr int kWays = 2;
  const DType dtype = blocks.carry_dtype;
  const int lanes = std::max(4, target.vector_bytes() / size_of(dtype));
  const Size row_bytes = Size::symbol(ProductBlocks::kCarryRowBytes);
  builder.launch.constants = {ir::fold_identity(ir::Op::kMul, ir::compute_type(dtype))};
  // As symbols, so that one kernel serves all products.
  const Size chunks = builder.extent({blocks.chunks, true});
  const Size chunk_bytes = builder.extent({blocks.chunk_bytes(), true});
  return {
      .target = target,
      .tile = {.columns = kVectors * lanes, .lanes = lanes, .ways = kWays, .unroll = kWays},
      .loops = {{Size::symbol(ProductBlocks::kRows)},
                {1},
                {Size::symbol(ProductBlocks::kColumns), lanes, static_cast<int>(blocks.extents[kN] % lanes)},
                {chunks, kWays, static_cast<int>(blocks.chunks % kWays)}},
      .a = {ProductBlocks::kOne, dtype, {0, 0, 0, 0}},
      .b = {ProductBlocks::kChunks, dtype, {row_bytes, 0, size_of(dtype), chunk_bytes}},
      .b_column_stride = size_of(dtype),
      .epilogue = ir::copy_program(dtype, dtype, target.features()),
      .operands = {{ProductBlocks::kChunks, dtype, {row_bytes, 0, size_of(dtype), 0}}}};
}

kernels::Elementwise describe_finish(const Gemm& gemm, const ir::Program& epilogue, const x86::Target& target,
                                     LaunchBuilder& builder) {
  kernels::Elementwise kernel{
      target, epilogue, {Size::symbol(ProductBlocks::kRows), Size::symbol(ProductBlocks::kColumns)}};
  const DType dtype = epilogue.inputs[0];
  kernel.operands.push_back(
      {ProductBlocks::kCarry, dtype, {Size::symbol(ProductBlocks::kCarryRowBytes), size_of(dtype)}});
  const Loops matrix = gemm.loops.select(std::array<int, 2>{kM, kN});
  for (const int i : gemm.epilogue_operands())
    kernel.operands.push_back(builder.describe(matrix.operands[i], ProductBlocks::slot_of(i), 2));
  // Vectors follow the output through memory.
  if (gemm.extent(kM) > 1 && std::abs(gemm.c().strides[kM]) < std::abs(gemm.c().strides[kN])) {
    std::swap(kernel.extents[0], kernel.extents[1]);
    for (kernels::Operand& operand : kernel.operands) std::swap(operand.strides[0], operand.strides[1]);
  }
  return with_walk(std::move(kernel));
}

}  // namespace shapejit::plan
