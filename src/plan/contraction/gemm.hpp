#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "formats/format.hpp"
#include "kernels/matmul/matmul.hpp"
#include "plan/contraction/factors.hpp"
#include "plan/loops.hpp"

namespace shapejit::plan {

// A stage with a product, as a batch of matrix multiplications.
struct Gemm {
  // Among the operands: A, B, the epilogue's inputs, the prologues' further inputs, and then the outputs.
  static constexpr int kA = 0;
  static constexpr int kB = 1;
  static constexpr int kEpilogue = 2;

  Loops loops;  // over `dims` dimensions as in kernels::MatmulDim, and then over further ones of the batch
  int dims = kernels::kFurtherSums;
  int output = 0;
  DType dtype = DType::kF32;           // of the values that are multiplied
  std::array<bool, 2> signed_bytes{};  // whether those of A and of B are i8
  ir::Type sum_type = ir::Type::kF32;
  // Of A and B, whose operands are then their first inputs.
  Prologues prologues{};
  formats::Format b_format;                          // if B was packed beforehand
  std::optional<ir::Unpacking> unpacking;            // of a quantized B, once it is tiled
  const formats::Family* family = &formats::kPlain;  // whose blocks are the elements of A and B, and count K

  bool is_block = false;  // as its stage is

  // The rows and columns of an operand's matrices.
  static std::pair<kernels::MatmulDim, kernels::MatmulDim> dims_of(int operand);
  // Of one of its matrices, or of all that are summed together.
  std::int64_t bytes_of(int operand) const;
  // From one column of B to the next, within a tile.
  Amount b_column_stride() const;
  // Of the first-level cache, so that they evict each other and whatever is prefetched into it.
  bool rows_of_b_share_a_set() const;

  std::int64_t extent(int dim) const { return loops.extents[dim]; }
  bool changes(int dim) const { return loops.extents[dim].changes; }
  // The products of matrices that are summed into one result.
  std::int64_t summed_items() const { return loops.points(kernels::kFurtherSums, dims); }
  std::int64_t sum_length() const { return summed_items() * extent(kernels::kK); }
  std::int64_t items() const { return extent(kernels::kBatch) * loops.points(dims, loops.rank()); }
  int sum_bytes() const { return ir::bytes_of(sum_type); }
  const Strided& a() const { return loops.operands[kA]; }
  const Strided& b() const { return loops.operands[kB]; }
  const Strided& c() const { return loops.operands[output]; }

  bool is_computed(int factor) const { return prologues[factor] != nullptr; }
  // Those that the epilogue takes after the sum.
  std::vector<int> epilogue_operands() const {
    return plan::epilogue_operands(prologues, kEpilogue, output, static_cast<int>(loops.operands.size()));
  }

  // Whether a factor can be read in place as blocks of a family.
  bool lies_in_blocks(int factor, const formats::Family& blocks) const;
  // Takes both factors so, if a family other than the plain one suits them.
  void take_blocks_in_place(ir::Features features);

  // Whether the two agree in all that the choice of a tiling looks at.
  bool is_tiled_like(const Gemm& other) const;
  // Into the same work as C^T = B^T A^T.
  void transpose();
  // The same work as a batch of products that each have one row, and share their B.
  Gemm with_rows_as_batch() const;
};

// A factor that lies in blocks of a family, with those as its elements.
Strided as_blocks(Strided factor, const formats::Family& family);

// After collapsing, a dimension along which B stands still is M, and one along which A does is N. So a batch
// that shares its B becomes part of M wherever the strides allow. Where several could be M or N, the first
// gemm takes the longest, and a second takes those that lie closest together in the result.
std::vector<Gemm> find_gemms(const graph::Stage& stage, const Loops& loops);

}  // namespace shapejit::plan
