#include "ops/join.hpp"

#include <algorithm>

#include "ops/promotion.hpp"
#include "ops/shapes.hpp"

namespace shapejit::ops {

Join infer_join(const Call& call, Layout& result) {
  const auto& tensors = std::get<RefList>(call[0]);
  // As in ATen, a tensor of shape [0] joins any other.
  const auto counts = [&](Ref tensor) { return call.layout_of(tensor).shape != Dims{0}; };
  CommonDType common(call.dialect());
  for (const Ref tensor : tensors) common.add(call.layout_of(tensor).dtype);
  result.dtype = common.get();
  const auto first = std::ranges::find_if(tensors, counts);
  if (first == tensors.end()) {
    result.shape = result.strides = {0};
    return {};
  }
  const auto describe_tensor = [&](RefList::const_iterator tensor) {
    return fmt::format("tensor {} is {}", tensor - tensors.begin(), call.layout_of(*tensor));
  };
  result.shape = call.layout_of(*first).shape;
  if (result.shape.empty()) call.refuse({}, "{}; each needs at least one dimension", describe_tensor(first));

  Join join{call.dimension(1, call.integer(1), result.shape.size())};
  result.shape[join.dim] = 0;
  std::vector<Dims> orders;
  for (auto tensor = first; tensor != tensors.end(); ++tensor) {
    if (!counts(*tensor)) continue;
    const Layout& layout = call.layout_of(*tensor);
    const std::int64_t begin = result.shape[join.dim];
    Dims others = layout.shape;
    if (others.size() == result.shape.size()) others[join.dim] = begin;
    if (others != result.shape) {
      call.refuse({}, "{} and {}; their shapes may differ only in dimension {}", describe_tensor(first),
                  describe_tensor(tensor), join.dim);
    }
    result.shape[join.dim] += layout.shape[join.dim];
    call.require_addressable(result.shape);
    if (element_count(layout.shape) == 0) continue;
    join.pieces.push_back(
        {tensor->node, begin, result.shape[join.dim], IndexMap::stepping(layout.shape, join.dim, -begin, 1)});
    orders.push_back(IndexMap::identity(layout.shape).strides_along(layout.strides, layout.shape.size()));
  }
  result.strides = dense_strides_like(result.shape, orders);
  return join;
}

}  // namespace shapejit::ops
