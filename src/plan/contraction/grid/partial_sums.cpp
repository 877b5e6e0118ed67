#include "plan/contraction/grid/partial_sums.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "plan/launch.hpp"

namespace shapejit::plan {

std::optional<SumCut> choose_sum_cut(const Summation& whole) {
  constexpr double kUsualTerms = 1024;  // two strips of them fit any second-level cache
  constexpr double kMostBytes = 8 << 20;
  const double most_chunks = kMostBytes / (whole.results() * whole.sum_bytes());
  const double terms = std::max(kUsualTerms, whole.sum_length() / most_chunks);
  if (whole.sum_length() < 2 * terms) return std::nullopt;

  int dim = whole.loops.rank() - 1;
  double inside = 1;
  for (; inside * static_cast<double>(whole.extent(dim)) < terms; --dim)
    inside *= static_cast<double>(whole.extent(dim));
  // A factor that lies along this dimension is read in whole lines.
  const std::int64_t step = std::min(std::abs(whole.stride(0, dim)), std::abs(whole.stride(1, dim)));
  const std::int64_t unit = std::max<std::int64_t>(1, kernels::kLineBytes / std::max<std::int64_t>(1, step));
  const auto wanted = kernels::round_up(static_cast<std::int64_t>(terms / inside) + 1, unit);
  const SumCut cut{whole.loops.rank() - 1 - dim,
                   std::min(whole.extent(dim), even_block(whole.extent(dim), wanted, unit))};
  if (dim == whole.kept && cut.length == whole.extent(dim)) return std::nullopt;
  return cut;
}

PartialSums cut_sum(const Summation& whole, SumCut cut) {
  const int dim = whole.loops.rank() - 1 - cut.dims_inside;
  const Amount extent = whole.loops.extents[dim];

  // The dimension becomes one from chunk to chunk, and one within a chunk.
  Summation chunks{.loops = whole.loops, .kept = dim + 1, .output = 2, .sum_type = whole.sum_type};
  Loops& loops = chunks.loops;
  loops.operands.resize(2);
  loops.extents.insert(loops.extents.begin() + dim, extent.giving(kernels::divide_up(extent, cut.length)));
  loops.extents[dim + 1].value = cut.length;
  for (Strided& factor : loops.operands)
    factor.strides.insert(factor.strides.begin() + dim, factor.strides[dim] * extent.giving(cut.length));

  Strided sums{Bindings::kShared, ir::storage_type(whole.sum_type), std::vector<Amount>(loops.rank())};
  Amount bytes = whole.sum_bytes();
  const auto place = [&](int first, int end) {
    for (int each = end - 1; each >= first; --each)
      sums.strides[each] = std::exchange(bytes, bytes * loops.extents[each]);
  };
  place(0, whole.kept);
  const Amount chunk_bytes = bytes = bytes.giving(spread_stride(bytes));
  place(whole.kept, chunks.kept);
  loops.operands.push_back(sums);

  PartialSums partial{.bytes = bytes};
  const std::int64_t whole_chunks = extent / cut.length;
  partial.chunks.push_back(chunks.part(dim, 0, whole_chunks));
  if (extent % cut.length != 0)
    partial.chunks.push_back(chunks.part(dim, whole_chunks, 1).part(dim + 1, 0, extent % cut.length));

  Summation& total = partial.total = {.loops = whole.loops.select_range(0, whole.kept + 1),
                                      .kept = whole.kept,
                                      .factors = 1,
                                      .output = whole.output - 1,
                                      .fold = ir::Op::kAdd,
                                      .sum_type = whole.sum_type};
  total.loops.extents.back() = bytes.giving(bytes / chunk_bytes);
  sums.strides.resize(whole.kept);
  sums.strides.push_back(chunk_bytes);
  total.loops.operands.erase(total.loops.operands.begin());
  total.loops.operands.front() = sums;
  return partial;
}

}  // namespace shapejit::plan
