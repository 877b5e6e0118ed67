#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/window.hpp"
#include "plan/contraction/factors.hpp"
#include "plan/loops.hpp"

namespace shapejit::plan {

// A product or a pooling over any number of dimensions, none of which is taken for M, N or K yet.
struct Summation {
  // The result's dimensions, and then the summed ones from the outermost. Their order is that of the terms,
  // and rests on the factors alone.
  Loops loops;
  int kept = 0;
  // The operands are the factors, the epilogue's inputs, the prologues' further inputs, and then the outputs.
  int factors = 2;
  int output = 0;
  std::vector<ir::Window> windows;  // of the first factor
  std::optional<ir::Op> fold;
  Prologues prologues{};
  std::optional<int> factor_in_panels;
  ir::Type sum_type = ir::Type::kF32;
  bool is_block = false;  // as its stage is

  // Both take Loops::kUnit too.
  std::int64_t extent(int dim) const { return dim == Loops::kUnit ? 1 : loops.extents[dim].value; }
  std::int64_t stride(int operand, int dim) const {
    return dim == Loops::kUnit ? 0 : loops.operands[operand].strides[dim].value;
  }
  int element_bytes(int operand) const { return size_of(loops.operands[operand].dtype); }
  int sum_bytes() const { return ir::bytes_of(sum_type); }
  double results() const;
  double sum_length() const;

  // Null if there is none.
  const ir::Window* window_along(int dim) const;
  const ir::Window* window_with_tap(int dim) const;
  bool clips(const ir::Window& window) const { return window.clips(extent(window.axis), extent(window.tap)); }
  // The dimension along which an operand's elements lie closest together.
  int closest_dim(int operand, int first, int end) const;

  // The same work for only some indices of a dimension.
  Summation part(int dim, std::int64_t first, std::int64_t length) const;
  // One that is at least as large, with what changes from call to call rounded. Choices that are made for it
  // hold for many sizes, which then share kernels.
  Summation steadied() const;
};

// A tile unrolls up to so many taps.
inline constexpr std::int64_t kMostUnrolledTaps = 64;

// Parts of a stage that between them give all its results. In each, every operand has plain strides. The
// terms follow the memory of the factor `leader`, or without one, the stage's axes. There are none if a
// prologue's inputs cannot follow.
std::vector<Summation> find_summations(const graph::Stage& stage, const Loops& loops,
                                       std::optional<int> leader);

}  // namespace shapejit::plan
