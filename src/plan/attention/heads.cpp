#include "plan/attention/heads.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace shapejit::plan {
namespace {

using parts::Attention;

// Splits the axis of the heads in three, so that keys and values which several heads share have strides too.
void split_heads(Loops& loops, const Attention& attention) {
  const auto [few, many] = std::minmax(attention.heads_per_key, attention.heads_per_value);
  loops.extents[attention.head_axis] /= many;
  loops.extents.insert(loops.extents.end(), {many / few, few});
  for (int i = 0; i < std::ssize(loops.operands); ++i) {
    std::int64_t sharing = i == Attention::kKey ? attention.heads_per_key : 1;
    if (i == Attention::kValue) sharing = attention.heads_per_value;
    std::vector<std::int64_t>& strides = loops.operands[i].strides;
    const std::int64_t stride = strides[attention.head_axis];
    strides[attention.head_axis] = many / sharing * stride;
    strides.insert(strides.end(), {few / sharing * stride, 1 / sharing * stride});
  }
}

// The same, but one dimension keeps its extent and its direction, and comes last.
Loops collapse_around(const Loops& loops, int kept, int leader) {
  Loops rest = loops;
  rest.extents[kept] = 1;
  rest = collapse(rest, leader);
  rest.extents.push_back(loops.extents[kept]);
  for (std::size_t i = 0; i < rest.operands.size(); ++i)
    rest.operands[i].strides.push_back(loops.operands[i].strides[kept]);
  return rest;
}

}  // namespace

Heads find_heads(const parts::Stage& stage, const Attention& attention) {
  Heads heads{.epilogue = static_cast<int>(attention.operands.size())};
  heads.output = heads.epilogue + static_cast<int>(stage.inputs.size());
  Loops loops{{stage.extents.begin(), stage.extents.end()}};
  Loops sums{{attention.keys, std::max<std::int64_t>(attention.depth, 1)}};
  for (const parts::Factor& factor : attention.operands) {
    loops.add(factor.access, factor.access.strides);
    sums.add(factor.access, factor.sum_strides);
  }
  for (const parts::Access& input : stage.inputs) loops.add(input, input.strides);
  for (const parts::Access& output : stage.outputs) loops.add(output, output.strides);
  if (attention.head_axis >= 0) split_heads(loops, attention);
  const bool causal = attention.causal_axis >= 0;
  loops =
      causal ? collapse_around(loops, attention.causal_axis, heads.output) : collapse(loops, heads.output);

  std::vector<int> rest(loops.rank() - (causal ? 1 : 0));
  std::iota(rest.begin(), rest.end(), 0);
  // The longest dimension along which none of the attention's operands moves but those that may.
  const auto take_longest = [&](const auto& may_move) {
    int best = -1;
    for (const int dim : rest) {
      bool fits = best < 0 || loops.extents[dim] >= loops.extents[best];
      for (int i = 0; i < heads.epilogue; ++i)
        fits = fits && (may_move(i) || loops.operands[i].strides[dim] == 0);
      if (fits) best = dim;
    }
    std::erase(rest, best);
    return best;
  };
  const int columns = take_longest([](int i) { return i == Attention::kValue; });
  const int queries =
      causal ? loops.rank() - 1
             : take_longest([](int i) { return i != Attention::kKey && i != Attention::kValue; });
  heads.outer = loops.select(rest);
  heads.loops = loops.select(std::array{queries, -1, -1, columns});
  heads.loops.extents[Heads::kKeys] = attention.keys;
  heads.loops.extents[Heads::kDepth] = attention.depth;
  for (int i = 0; i < heads.epilogue; ++i)
    std::ranges::copy(sums.operands[i].strides, &heads.loops.operands[i].strides[Heads::kKeys]);
  return heads;
}

std::int64_t Heads::stride_between(int operand) const {
  const std::vector<std::int64_t>& strides = outer.operands[operand].strides;
  const auto moving =
      std::find_if(strides.rbegin(), strides.rend(), [](std::int64_t stride) { return stride != 0; });
  return moving == strides.rend() ? 0 : *moving;
}

}  // namespace shapejit::plan
