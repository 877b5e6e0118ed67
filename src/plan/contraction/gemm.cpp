#include "plan/contraction/gemm.hpp"

#include <algorithm>

#include "ir/dtypes.hpp"

namespace shapejit::plan {

using enum kernels::MatmulDim;

std::pair<kernels::MatmulDim, kernels::MatmulDim> Gemm::dims_of(int operand) {
  return {operand == kB ? kK : kM, operand == kA ? kK : kN};
}

std::int64_t Gemm::bytes_of(int operand) const {
  if (operand == kB && b_format.is_quantized())
    return extent(kN) * b_format.column_bytes(extent(kK)) * summed_items();
  const auto [rows, columns] = dims_of(operand);
  return extent(rows) * extent(columns) * size_of(loops.operands[operand].dtype) *
         (operand < kEpilogue ? summed_items() : 1);
}

Amount Gemm::b_column_stride() const {
  return b_format.is_packed() || extent(kN) == 1 ? Amount(size_of(b().dtype)) : b().strides[kN];
}

bool Gemm::rows_of_b_share_a_set() const {
  return !b_format.is_packed() && b().strides[kK] % kernels::kPageBytes == 0;
}

bool Gemm::lies_in_blocks(int factor, const formats::Family& blocks) const {
  const Strided& operand = loops.operands[factor];
  return blocks.depth > 1 && !is_computed(factor) && blocks.holds(operand.dtype) &&
         operand.is_contiguous_along(kK) && extent(kK) % blocks.depth == 0;
}

void Gemm::take_blocks_in_place(ir::Features features) {
  const formats::Family& blocks = formats::fastest_family(dtype, features);
  if (b_format.is_packed() || !lies_in_blocks(kA, blocks) || !lies_in_blocks(kB, blocks)) return;
  for (const int factor : {kA, kB}) loops.operands[factor] = as_blocks(loops.operands[factor], blocks);
  loops.extents[kK].value /= blocks.depth;
  family = &blocks;
}

Strided as_blocks(Strided factor, const formats::Family& family) {
  factor.dtype = family.block_dtype(factor.dtype);
  factor.strides[kK].value *= family.depth;
  return factor;
}

bool Gemm::is_tiled_like(const Gemm& other) const {
  const auto same = [&](const std::vector<Amount>& x, const std::vector<Amount>& y) {
    return std::equal(x.begin(), x.begin() + dims, y.begin());
  };
  const auto alike = [&](const Strided& x, const Strided& y) {
    return x.dtype == y.dtype && same(x.strides, y.strides);
  };
  return same(loops.extents, other.loops.extents) && items() == other.items() &&
         prologues == other.prologues && alike(a(), other.a()) && alike(b(), other.b()) &&
         alike(c(), other.c());
}

void Gemm::transpose() {
  std::swap(loops.extents[kM], loops.extents[kN]);
  for (Strided& operand : loops.operands) std::swap(operand.strides[kM], operand.strides[kN]);
  std::swap(loops.operands[kA], loops.operands[kB]);
  std::swap(prologues[kA], prologues[kB]);
  std::swap(signed_bytes[kA], signed_bytes[kB]);
}

Gemm Gemm::with_rows_as_batch() const {
  std::vector<int> order = dims_between(0, loops.rank());
  order[kBatch] = kM;
  order[kM] = Loops::kUnit;
  if (extent(kBatch) > 1) order.push_back(kBatch);
  Gemm batched = *this;
  batched.loops = loops.select(order);
  return batched;
}

std::vector<Gemm> find_gemms(const graph::Stage& stage, const Loops& loops) {
  const bool a_is_packed = stage.reads[Gemm::kA].format.is_packed();
  const graph::Access& b = stage.reads[a_is_packed ? Gemm::kA : Gemm::kB];
  const auto& product = std::get<graph::Product>(stage.body);
  Gemm gemm{.output = static_cast<int>(stage.reads.size()),
            .dtype = dtype_of_factor(stage, a_is_packed ? Gemm::kA : Gemm::kB),
            .prologues = prologues_of(product),
            .b_format = b.format,
            .is_block = stage.is_block};
  if (b.format.is_quantized()) gemm.dtype = DType::kF32;
  gemm.sum_type = ir::compute_type(gemm.dtype);

  // Summed axes, and an axis in panels, can be neither turned nor merged. They come after those that can.
  const int first_summed = loops.rank() - product.summed_axes;
  Route route =
      find_route(loops, gemm.output, [&](int dim) { return dim < first_summed && dim != b.panel_axis; });
  const auto collapsed_rank = static_cast<int>(std::ranges::count(route, false, &Leg::merges));
  route.push_back({.dim = loops.rank() - 1});
  for (int dim = loops.rank() - 2; dim >= first_summed; --dim) {
    if (loops.extents[dim] == 1) continue;
    route.push_back({.dim = dim});
    ++gemm.dims;
  }
  if (b.format.is_packed()) route.push_back({.dim = b.panel_axis});
  Loops collapsed = follow(loops, route);
  if (a_is_packed) {
    std::swap(collapsed.operands[Gemm::kA], collapsed.operands[Gemm::kB]);
    std::swap(gemm.prologues[Gemm::kA], gemm.prologues[Gemm::kB]);
  }
  for (const int factor : {Gemm::kA, Gemm::kB})
    gemm.signed_bytes[factor] = is_byte(gemm.dtype) && collapsed.operands[factor].dtype == DType::kI8;

  std::vector<Gemm> gemms;
  std::vector<int> longest;
  for (const bool takes_innermost : {false, true}) {
    std::vector<int> rest = dims_between(0, collapsed_rank);
    bool had_choice = false;
    const auto take_where_still = [&](int factor) {
      const auto is_still = [&](int dim) { return collapsed.operands[factor].strides[dim] == 0; };
      had_choice |= std::ranges::count_if(rest, is_still) > 1;
      const auto innermost = std::find_if(rest.rbegin(), rest.rend(), is_still);
      return take_longest(rest, collapsed,
                          [&](int dim) { return is_still(dim) && (!takes_innermost || dim == *innermost); });
    };
    const int n = b.format.is_packed() ? collapsed.rank() - 1 : take_where_still(Gemm::kA);
    const int m = take_where_still(Gemm::kB);
    std::vector<int> dims{take_longest(rest, collapsed, [](int) { return true; }), m, n};
    for (int dim = kK; dim < gemm.dims; ++dim) dims.push_back(collapsed_rank + dim - kK);
    dims.insert(dims.end(), rest.begin(), rest.end());
    if (dims != longest) gemms.emplace_back(gemm).loops = collapsed.select(dims);
    if (!had_choice) break;
    longest = std::move(dims);
  }
  return gemms;
}

}  // namespace shapejit::plan
