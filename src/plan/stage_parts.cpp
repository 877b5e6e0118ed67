#include "plan/stage_parts.hpp"

namespace shapejit::parts {

Stage of(const graph::Stage& whole) {
  const auto* product = std::get_if<graph::Product>(&whole.body);
  const auto* attention = std::get_if<graph::Attention>(&whole.body);
  std::size_t rank = whole.extents.size();
  if (product != nullptr) rank -= product->summed_axes;
  if (attention != nullptr) rank -= 2;
  const auto kept = [&](std::span<const std::int64_t> all) { return Dims(all.first(rank)); };
  const auto summed = [&](std::span<const std::int64_t> all) { return Dims(all.subspan(rank)); };
  const auto access = [&](const graph::Access& each) {
    return Access{each.buffer, each.dtype, kept(each.strides), each.offset};
  };
  std::size_t next = 0;
  const auto factor = [&] {
    const graph::Access& each = whole.reads[next++];
    return Factor{access(each), summed(each.strides), each.panel_axis, each.format.panel_columns};
  };
  Stage stage{.extents = kept(whole.extents), .program = whole.program};
  if (product != nullptr) stage.product = Product{summed(whole.extents), factor(), factor()};
  if (attention != nullptr) {
    stage.attention = Attention{whole.extents[rank],       whole.extents[rank + 1],
                                attention->score,          {},
                                attention->causal_axis,    attention->masked_rows_are_zero,
                                attention->head_axis,      attention->heads_per_key,
                                attention->heads_per_value};
    // The score's inputs are listed by its program, which a Sum's stage has too.
    for (int i = 0; i < attention->reads(); ++i) stage.attention->operands.push_back(factor());
  }
  if (const auto* reduction = std::get_if<graph::Reduction>(&whole.body)) {
    stage.reduced = reduction->axes;
    stage.folds = reduction->folds;
  }
  while (next < whole.reads.size()) stage.inputs.push_back(access(whole.reads[next++]));
  for (const graph::Access& write : whole.writes) stage.outputs.push_back(access(write));
  for (const graph::Sum& sum : whole.sums)
    stage.sums.push_back({sum.node, of(sum.alone), sum.axes, sum.may_merge});
  return stage;
}

}  // namespace shapejit::parts
