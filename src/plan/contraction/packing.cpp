#include "plan/contraction/packing.hpp"

#include <algorithm>
#include <cstdlib>

#include "ir/builder.hpp"
#include "plan/elementwise/planner.hpp"

namespace shapejit::plan {
namespace {

using enum kernels::MatmulDim;
using kernels::Operand;

struct CopyLoop {
  std::int64_t extent;
  std::int64_t source_stride;
  std::int64_t packed_stride;
  bool along_k = false;
};

// Two bf16 values, the second of which may be absent, as the halves of one word.
ir::Program pair_program(bool has_second, ir::Features features) {
  ir::Builder builder(features);
  ir::Value word = builder.input(DType::kI16) & 0xFFFF;
  if (has_second) word = word | (builder.input(DType::kI16) << 16);
  builder.output(word, DType::kI32);
  return builder.finish();
}

kernels::Elementwise describe_copy(const x86::Target& target, const ir::Program& program,
                                   const std::vector<CopyLoop>& nest, std::int64_t source_offset,
                                   std::int64_t packed_offset, std::int64_t second_offset = 0) {
  Loops loops;
  Operand source{0, program.inputs[0], {}, source_offset};
  Operand packed{1, program.outputs[0].dtype, {}, packed_offset};
  for (const CopyLoop& loop : nest) {
    if (loop.extent == 1 && &loop < &nest.back() - 1) continue;
    loops.extents.push_back(loop.extent);
    source.strides.push_back(loop.source_stride);
    packed.strides.push_back(loop.packed_stride);
  }
  loops.operands.assign(program.inputs.size(), source);
  loops.operands.back().offset += second_offset;
  loops.operands.push_back(packed);
  return describe_elementwise(target, program, std::move(loops));
}

std::vector<kernels::Elementwise> describe_copies(const x86::Target& target, DType dtype, bool pairs,
                                                  std::vector<CopyLoop> nest) {
  const ir::Features features = target.features();
  if (!pairs)
    return {describe_copy(target, copy_program(dtype, ir::storage_type(ir::compute_type(dtype)), features),
                          nest, 0, 0)};

  CopyLoop& k = *std::ranges::find(nest, true, &CopyLoop::along_k);
  const CopyLoop single = k;
  std::vector<kernels::Elementwise> copies;
  k = {single.extent / 2, 2 * single.source_stride, single.packed_stride};
  if (k.extent > 0 && single.source_stride == 2) {
    copies.push_back(describe_copy(target, copy_program(DType::kI32, DType::kI32, features), nest, 0, 0));
  } else if (k.extent > 0) {
    copies.push_back(describe_copy(target, pair_program(true, features), nest, 0, 0, single.source_stride));
  }
  if (single.extent % 2 != 0) {
    const std::int64_t done = std::exchange(k.extent, 1);
    copies.push_back(describe_copy(target, pair_program(false, features), nest, done * k.source_stride,
                                   done * k.packed_stride));
  }
  return copies;
}

// A block's source comes from memory, so it is read in order; its copy is in the cache.
std::vector<kernels::Elementwise> reading_in_order(std::vector<kernels::Elementwise> copies) {
  constexpr int kRowsAhead = 4;  // the rows are too short for the processor's prefetcher to get going
  for (kernels::Elementwise& copy : copies) {
    if (copy.walk == kernels::Elementwise::Walk::kTiles) copy.walk = kernels::Elementwise::Walk::kStrips;
    const Operand& source = copy.operands[0];
    if (copy.walk == kernels::Elementwise::Walk::kRows && source.strides.back() == size_of(source.dtype)) {
      copy.prefetch_bytes.assign(copy.program.inputs.size(), kRowsAhead * source.strides[0]);
    }
  }
  return copies;
}

DType packed_dtype(const Gemm& gemm, const Tiling& tiling) {
  return tiling.pairs ? DType::kI32 : ir::storage_type(gemm.sum_type);
}

}  // namespace

Packing pack_b(const Gemm& gemm, const Tiling& tiling, const x86::Target& target, std::int64_t length,
               std::int64_t most_length, bool whole_items) {
  const auto& from = gemm.b().strides;
  const std::int64_t columns = tiling.tile.columns;
  const std::int64_t n = gemm.extent(kN);
  const std::int64_t outer_k = whole_items ? gemm.extent(kOuterK) : 1;
  const std::int64_t row_bytes = columns * gemm.sum_bytes();
  const std::int64_t slab_bytes = kernels::divide_up(most_length, tiling.pairs ? 2 : 1) * row_bytes;
  const std::int64_t panel_bytes = outer_k * slab_bytes;
  const std::int64_t item_bytes =
      whole_items && from[kBatch] != 0 ? kernels::divide_up(n, columns) * panel_bytes : 0;

  const auto copies = [&](std::int64_t panels, std::int64_t width) {
    std::vector<CopyLoop> nest{{whole_items ? kernels::kCount : 1, from[kBatch], item_bytes},
                               {outer_k, from[kOuterK], slab_bytes},
                               {panels, columns * from[kN], panel_bytes},
                               {length, from[kK], row_bytes, true},
                               {width, from[kN], gemm.sum_bytes()}};
    // Where B lies in rows, whole rows are read in turn, which the processor prefetches by itself.
    if (panels != 1 && std::abs(from[kN]) < std::abs(from[kK])) std::swap(nest[2], nest[3]);
    auto kernels = describe_copies(target, gemm.b().dtype, tiling.pairs, nest);
    return whole_items ? kernels : reading_in_order(std::move(kernels));
  };
  Packing packing{.packed = {Gemm::kB,
                             packed_dtype(gemm, tiling),
                             {item_bytes, 0, panel_bytes / columns, slab_bytes, row_bytes}}};
  if (n >= columns) packing.whole = copies(whole_items ? n / columns : kernels::kCount, columns);
  if (n % columns != 0) packing.edge = copies(1, n % columns);
  return packing;
}

Packing pack_a(const Gemm& gemm, const Tiling& tiling, const x86::Target& target, std::int64_t length,
               std::int64_t most_length) {
  const int size = gemm.sum_bytes();
  const std::int64_t lines =
      kernels::divide_up(kernels::divide_up(most_length, tiling.pairs ? 2 : 1) * size, kernels::kLineBytes);
  const std::int64_t row_bytes = (lines | 1) * kernels::kLineBytes;
  const auto& from = gemm.a().strides;
  return {.whole = reading_in_order(
              describe_copies(target, gemm.a().dtype, tiling.pairs,
                              {{kernels::kCount, from[kM], row_bytes}, {length, from[kK], size, true}})),
          .packed = {Gemm::kA, packed_dtype(gemm, tiling), {0, row_bytes, 0, 0, size}}};
}

}  // namespace shapejit::plan
