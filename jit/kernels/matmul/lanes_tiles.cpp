#include "kernels/matmul/lanes_tiles.hpp"

#include <algorithm>
#include <span>

namespace shapejit::kernels {

using x86::Vec;

std::vector<Patch> LanesTiles::patches_of(int items) const {
  return flat_patches(items, known_extent(kM), known_extent(kN), tile_.columns);
}

// What step k multiplies for a patch of results, from A or from B.
Vec LanesTiles::gather_factor(int index, int items, const Patch& patch, int k) {
  const Operand& factor = context_.nest.operand(index);
  const auto& strides = factor.strides;
  const MatmulDim dim = index == context_.a ? kM : kN;
  const x86::Readable span = block_span({items, known_extent(dim), known_extent(kK)},
                                        {strides[kBatch], strides[dim], strides[kK]}, size_of(factor.dtype));
  return context_.loader.gather(
      factor.dtype, context_.nest.at(index),
      patch.offsets(code_, {strides[kBatch], strides[kM], strides[kN]}, k * strides[kK]), span);
}

void LanesTiles::hold_shared_factor() {
  const Size& batch = kernel_.extent(kBatch);
  if ((batch.is_known() && batch.constant() < 2L * tile_.items) || kernel_.loops.size() > kFurtherSums)
    return;
  if (kernel_.a.strides[kBatch] != 0 && kernel_.b.strides[kBatch] != 0) return;
  held_factor_ = kernel_.b.strides[kBatch] == 0 ? context_.b : context_.a;
  const std::vector<Patch> patches = patches_of(tile_.items);
  for (int k = 0; k < known_extent(kK); ++k) {
    for (const Patch& patch : patches) held_.push_back(gather_factor(held_factor_, tile_.items, patch, k));
  }
}

void LanesTiles::sum(int items, const std::function<void(const TileResults&)>& finish) {
  const std::vector<Patch> patches = patches_of(items);
  const auto factor_for = [&](int index, std::size_t patch, int k) {
    if (index == held_factor_ && items == tile_.items) return held_[k * patches.size() + patch];
    return gather_factor(index, items, patches[patch], k);
  };
  const std::size_t at_once = Tile::lane_sums_at_once(kernel_.target);
  for (std::size_t first = 0; first < patches.size(); first += at_once) {
    const auto group = std::span(patches).subspan(first, std::min(at_once, patches.size() - first));
    const auto count = static_cast<int>(group.size());
    TileResults sums{{group.begin(), group.end()}, sums_.start_tile(count, count)};
    context_.loops.walk_sum(sums.values, 1, [&](int k, int) {
      for (int i = 0; i < count; ++i) {
        const Vec a = factor_for(context_.a, first + i, k);
        sums_.add(sums.values[i], a, sums_.take_b(i, factor_for(context_.b, first + i, k)), i);
      }
    });
    sums_.merge_ways(sums.values);
    finish(sums);
  }
}

}  // namespace shapejit::kernels
