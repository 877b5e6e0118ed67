#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/matmul/matmul.hpp"
#include "plan/loops.hpp"
#include "plan/stage_parts.hpp"

namespace shapejit::plan {

// A stage with a product, as a batch of matrix multiplications.
struct Gemm {
  // Among the operands: A, B, then the epilogue's inputs and outputs.
  static constexpr int kA = 0;
  static constexpr int kB = 1;
  static constexpr int kEpilogue = 2;

  Loops loops;  // over the dimensions of kernels::MatmulDim
  Loops outer;  // further batch dimensions, over the same operands
  int output = 0;
  ir::Type sum_type = ir::Type::kF32;
  int panel_columns = 0;  // if B was packed beforehand
  bool pairs = false;     // each element of A and B is two bf16 values along K

  // The rows and columns of an operand's matrices.
  static std::pair<kernels::MatmulDim, kernels::MatmulDim> dims_of(int operand);
  // Of one of its matrices, or of all that are summed together.
  std::int64_t bytes_of(int operand) const;
  // From one column of B to the next, within a tile.
  std::int64_t b_column_stride() const;

  std::int64_t extent(kernels::MatmulDim dim) const { return loops.extents[dim]; }
  std::int64_t sum_length() const { return extent(kernels::kOuterK) * extent(kernels::kK); }
  std::int64_t items() const { return outer.points() * extent(kernels::kBatch); }
  int sum_bytes() const { return ir::bits_of(sum_type) / 8; }
  const kernels::Operand& a() const { return loops.operands[kA]; }
  const kernels::Operand& b() const { return loops.operands[kB]; }
  const kernels::Operand& c() const { return loops.operands[output]; }

  // Whether a factor can be read in place as words that each hold two bf16 values along K.
  bool lies_in_pairs(int factor) const;
  // Takes both factors so, which halves K.
  void join_pairs();

  // Whether the two agree in all that the choice of a tiling looks at.
  bool is_tiled_like(const Gemm& other) const;

  // The same work as C^T = B^T A^T.
  Gemm transposed() const;
};

// A factor that lies in pairs, as words.
kernels::Operand as_pairs(kernels::Operand factor);

// After collapsing, a dimension along which B stands still is M, and one along which A does is N. So a batch
// that shares its B becomes part of M wherever the strides allow.
Gemm find_gemm(const parts::Stage& stage);

}  // namespace shapejit::plan
