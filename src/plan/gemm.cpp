#include "plan/gemm.hpp"

#include <algorithm>
#include <utility>

namespace shapejit::plan {

Gemm Gemm::transposed() const {
  Gemm result = *this;
  std::swap(result.loops.extents[kernels::kM], result.loops.extents[kernels::kN]);
  for (kernels::Operand& operand : result.loops.operands)
    std::swap(operand.strides[kernels::kM], operand.strides[kernels::kN]);
  for (Loops* each : {&result.loops, &result.outer}) std::swap(each->operands[kA], each->operands[kB]);
  return result;
}

Gemm find_gemm(const graph::Stage& stage) {
  const graph::Product& product = stage.product.value();  // NOLINT(bugprone-unchecked-optional-access)
  Gemm gemm{.output = Gemm::kEpilogue + static_cast<int>(stage.inputs.size()),
            .sum_type = ir::compute_type(product.a.access.dtype)};
  Loops loops{{stage.extents.begin(), stage.extents.end()}};
  loops.operands.reserve(gemm.output + stage.outputs.size());
  Loops sum{{product.sum_extents.begin(), product.sum_extents.end()}};
  for (const graph::Factor* factor : {&product.a, &product.b}) {
    loops.add(factor->access, factor->access.strides);
    sum.add(factor->access, factor->sum_strides);
  }
  for (const graph::Access& input : stage.inputs) loops.add(input, input.strides);
  for (const graph::Access& output : stage.outputs) loops.add(output, output.strides);
  loops = collapse(loops, gemm.output);

  std::vector<int> rest(loops.rank());
  for (int dim = 0; dim < loops.rank(); ++dim) rest[dim] = dim;
  // The longest dimension along which an operand stands still, or any for -1; the innermost of equals.
  const auto take_longest = [&](int still) {
    int best = -1;
    for (const int dim : rest) {
      if ((still < 0 || loops.operands[still].strides[dim] == 0) &&
          (best < 0 || loops.extents[dim] >= loops.extents[best]))
        best = dim;
    }
    std::erase(rest, best);
    return best;
  };
  const int n = take_longest(Gemm::kA);
  const int m = take_longest(Gemm::kB);
  gemm.loops = loops.select(std::array{take_longest(-1), m, n, -1, -1});
  gemm.outer = loops.select(rest);

  for (int dim = 0; dim < sum.rank(); ++dim) {
    const int place = kernels::kMatmulDims - sum.rank() + dim;
    gemm.loops.extents[place] = sum.extents[dim];
    for (const int factor : {Gemm::kA, Gemm::kB})
      gemm.loops.operands[factor].strides[place] = sum.operands[factor].strides[dim];
  }
  return gemm;
}

}  // namespace shapejit::plan
