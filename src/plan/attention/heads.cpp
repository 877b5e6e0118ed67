#include "plan/attention/heads.hpp"

#include <algorithm>

namespace shapejit::plan {
namespace {

using graph::Attention;

// Splits the axis of the heads in three, so that keys and values which several heads share have strides too.
void split_heads(Loops& loops, const Attention& attention) {
  const auto [few, many] = std::minmax(attention.heads_per_key, attention.heads_per_value);
  loops.extents[attention.head_axis].value /= many;
  loops.extents.insert(loops.extents.end(), {many / few, few});
  for (int i = 0; i < std::ssize(loops.operands); ++i) {
    std::int64_t sharing = i == Attention::kKey ? attention.heads_per_key : 1;
    if (i == Attention::kValue) sharing = attention.heads_per_value;
    std::vector<Amount>& strides = loops.operands[i].strides;
    const Amount stride = strides[attention.head_axis];
    strides[attention.head_axis] = many / sharing * stride;
    strides.insert(strides.end(), {few / sharing * stride, 1 / sharing * stride});
  }
}

}  // namespace

Heads find_heads(const graph::Stage& stage, Loops loops) {
  const auto& attention = std::get<Attention>(stage.body);
  Heads heads{.epilogue = attention.reads(), .output = static_cast<int>(stage.reads.size())};
  const int keys = loops.rank() - 2;
  if (attention.head_axis >= 0) split_heads(loops, attention);

  // These keep their extents and their directions, and come after the dimensions that collapse.
  const bool causal = attention.causal_axis >= 0;
  std::vector<int> kept{keys, keys + 1};
  if (causal) kept.push_back(attention.causal_axis);
  Route route = find_route(loops, heads.output, [&](int dim) { return std::ranges::count(kept, dim) == 0; });
  for (const int dim : kept) route.push_back({.dim = dim});
  loops = follow(loops, route);
  const int first_kept = loops.rank() - static_cast<int>(kept.size());

  std::vector<int> rest = dims_between(0, first_kept);
  const auto take_where_still = [&](const auto& must_be_still) {
    return take_longest(rest, loops, [&](int dim) {
      for (int i = 0; i < heads.epilogue; ++i) {
        if (must_be_still(i) && loops.operands[i].strides[dim] != 0) return false;
      }
      return true;
    });
  };
  const int columns = take_where_still([](int i) { return i != Attention::kValue; });
  const int queries =
      causal ? first_kept + 2
             : take_where_still([](int i) { return i == Attention::kKey || i == Attention::kValue; });
  rest.insert(rest.begin(), {queries, first_kept, first_kept + 1, columns});
  heads.loops = loops.select(rest);
  return heads;
}

std::int64_t Heads::stride_between(int operand) const {
  for (int dim = loops.rank() - 1; dim >= kDims; --dim) {
    if (const std::int64_t stride = loops.operands[operand].strides[dim]; stride != 0) return stride;
  }
  return 0;
}

}  // namespace shapejit::plan
