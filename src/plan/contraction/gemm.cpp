#include "plan/contraction/gemm.hpp"

#include <algorithm>
#include <utility>

namespace shapejit::plan {

std::pair<kernels::MatmulDim, kernels::MatmulDim> Gemm::dims_of(int operand) {
  return {operand == kB ? kernels::kK : kernels::kM, operand == kA ? kernels::kK : kernels::kN};
}

std::int64_t Gemm::bytes_of(int operand) const {
  const auto [rows, columns] = dims_of(operand);
  return extent(rows) * extent(columns) * size_of(loops.operands[operand].dtype) *
         (operand < kEpilogue ? extent(kernels::kOuterK) : 1);
}

std::int64_t Gemm::b_column_stride() const {
  return panel_columns != 0 || extent(kernels::kN) == 1 ? size_of(b().dtype) : b().strides[kernels::kN];
}

bool Gemm::lies_in_pairs(int factor) const {
  const kernels::Operand& operand = loops.operands[factor];
  return operand.dtype == DType::kBF16 && operand.strides[kernels::kK] == size_of(DType::kBF16) &&
         extent(kernels::kK) % 2 == 0;
}

void Gemm::join_pairs() {
  for (const int factor : {kA, kB}) loops.operands[factor] = as_pairs(loops.operands[factor]);
  loops.extents[kernels::kK] /= 2;
  pairs = true;
}

kernels::Operand as_pairs(kernels::Operand factor) {
  factor.dtype = DType::kI32;
  factor.strides[kernels::kK] *= 2;
  return factor;
}

bool Gemm::is_tiled_like(const Gemm& other) const {
  const auto alike = [](const kernels::Operand& x, const kernels::Operand& y) {
    return x.dtype == y.dtype && x.strides == y.strides;
  };
  return loops.extents == other.loops.extents && alike(a(), other.a()) && alike(b(), other.b()) &&
         alike(c(), other.c());
}

Gemm Gemm::transposed() const {
  Gemm result = *this;
  std::swap(result.loops.extents[kernels::kM], result.loops.extents[kernels::kN]);
  for (kernels::Operand& operand : result.loops.operands)
    std::swap(operand.strides[kernels::kM], operand.strides[kernels::kN]);
  for (Loops* each : {&result.loops, &result.outer}) std::swap(each->operands[kA], each->operands[kB]);
  return result;
}

Gemm find_gemm(const parts::Stage& stage) {
  const parts::Product& product = stage.product.value();  // NOLINT(bugprone-unchecked-optional-access)
  Gemm gemm{.output = Gemm::kEpilogue + static_cast<int>(stage.inputs.size()),
            .sum_type = ir::compute_type(product.a.access.dtype)};
  Loops loops{{stage.extents.begin(), stage.extents.end()}};
  loops.operands.reserve(gemm.output + stage.outputs.size());
  Loops sum{{product.sum_extents.begin(), product.sum_extents.end()}};
  const bool a_is_packed = product.a.panel_columns != 0;
  const parts::Factor& b = a_is_packed ? product.a : product.b;
  gemm.panel_columns = b.panel_columns;
  for (const parts::Factor* factor : {a_is_packed ? &product.b : &product.a, &b}) {
    loops.add(factor->access, factor->access.strides);
    sum.add(factor->access, factor->sum_strides);
  }
  for (const parts::Access& input : stage.inputs) loops.add(input, input.strides);
  for (const parts::Access& output : stage.outputs) loops.add(output, output.strides);
  // A dimension in panels can be neither turned nor merged, so it sits out the collapse.
  const Loops panels = b.panel_dim >= 0 ? loops.select(std::array{b.panel_dim}) : Loops{};
  if (b.panel_dim >= 0) loops.extents[b.panel_dim] = 1;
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
  const int n = gemm.panel_columns != 0 ? -1 : take_longest(Gemm::kA);
  const int m = take_longest(Gemm::kB);
  gemm.loops = loops.select(std::array{take_longest(-1), m, n, -1, -1});
  gemm.outer = loops.select(rest);
  if (b.panel_dim >= 0) {
    gemm.loops.extents[kernels::kN] = panels.extents[0];
    for (std::size_t i = 0; i < panels.operands.size(); ++i)
      gemm.loops.operands[i].strides[kernels::kN] = panels.operands[i].strides[0];
  }

  for (int dim = 0; dim < sum.rank(); ++dim) {
    const int place = kernels::kMatmulDims - sum.rank() + dim;
    gemm.loops.extents[place] = sum.extents[dim];
    for (const int factor : {Gemm::kA, Gemm::kB})
      gemm.loops.operands[factor].strides[place] = sum.operands[factor].strides[dim];
  }
  return gemm;
}

}  // namespace shapejit::plan
