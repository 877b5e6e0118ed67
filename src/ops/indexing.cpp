#include "ops/indexing.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "ops/promotion.hpp"
#include "ops/shapes.hpp"

namespace shapejit::ops {
namespace {

// The indices' axes stay together, in the place of the indexed dimension that has the longest stride.
Dims strides_of_gathered(const Indexing& indexing, const Layout& self) {
  if (!indexing.keeps_order) return row_major_strides(indexing.space);
  Dims order = indexing.map.strides_along(self.strides, indexing.space.size());
  std::int64_t longest = 0;
  for (std::size_t i = 0; i < indexing.indices.size(); ++i)
    longest =
        std::max(longest, std::abs(indexing.map.stride_along(self.strides, Indexing::axis_of_index(i))));
  for (const Indexing::Index& index : indexing.indices) {
    for (const IndexMap::Term& term : index.map.terms()) order[term.axis] = longest;
  }
  std::vector<std::size_t> axes(order.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (std::ranges::count(order, 0) == std::ranges::count(indexing.space, 1))  // so nothing is broadcast
    std::ranges::sort(axes, {}, [&](std::size_t axis) { return std::pair(-std::abs(order[axis]), axis); });
  for (auto place = std::ssize(axes); const std::size_t axis : axes) order[axis] = place--;
  return dense_strides_like(indexing.space, {&order, 1});
}

}  // namespace

std::string name_of(const Call& call, const Indexing::Index& index) {
  const auto* list = std::get_if<OptionalRefList>(&call[index.argument]);
  const std::string_view name = call.name(index.argument);
  return list != nullptr ? fmt::format("{}[{}]", name, index.dim) : std::string(name);
}

Indexing infer_indexing(const IndexingRow& row, const Call& call, Layout& result) {
  Indexing indexing = row.rule(call);
  call.require_addressable(indexing.space);
  for (const Indexing::Index& index : indexing.indices) {
    const Layout& layout = call.layout_of(index.tensor);
    const bool is_empty = element_count(layout.shape) == 0;
    if (!is_integer(layout.dtype) && !is_empty)
      call.refuse({}, "{} is {}; indices must be integers", name_of(call, index), layout);
    if (index.extent == 0 && element_count(indexing.space) > 0)
      call.refuse({0}, "its dimension {} is empty, so {} cannot be in range", index.dim,
                  name_of(call, index));
  }
  result = indexing.write
               ? layout_in_order_of(call.layout(0), call.shape(0))
               : Layout{call.dtype(0), indexing.space, strides_of_gathered(indexing, call.layout(0))};
  return indexing;
}

TypedValue lower_write(const Indexing::Write& write, std::span<const TypedValue> arguments, DType dtype) {
  if (!write.adds) return cast(arguments[write.source], dtype);
  const TypedValue term = promote_to(arguments[write.source], dtype);
  if (!write.alpha) return term;
  const ir::Value alpha = promote_to(arguments[*write.alpha], dtype).unnarrowed;
  return dtype == DType::kBool ? typed(term.value & alpha, dtype) : wrapped(term.unnarrowed * alpha, dtype);
}

}  // namespace shapejit::ops
