#include "graph/fusion/displacement.hpp"

#include <cstdlib>
#include <utility>

#include "graph/rewrite/rewrite.hpp"

namespace shapejit::graph {

Dims strides_of_indices(const ops::Indexing& places, const ops::IndexMap& map, const Dims& strides) {
  Dims steps;
  for (std::size_t i = 0; i < places.indices.size(); ++i)
    steps.push_back(map.stride_along(strides, ops::Indexing::axis_of_index(i)));
  return steps;
}

std::int64_t reach_of(const ops::Indexing& places, const Dims& index_strides) {
  std::int64_t reach = 1;
  for (std::size_t i = 0; i < index_strides.size(); ++i)
    reach += places.indices[i].extent * std::abs(index_strides[i]);
  return reach;
}

ir::Value lower_displacement(ir::Builder& builder, const TypedGraph& graph, const Request& request,
                             const ops::Indexing& places, const Dims& index_strides,
                             const IndexValues& values) {
  const ir::Type type =
      std::in_range<std::int32_t>(reach_of(places, index_strides)) ? ir::Type::kI32 : ir::Type::kI64;
  ir::Value sum = builder.integer(type, 0);
  for (std::size_t i = 0; i < index_strides.size(); ++i) {
    if (index_strides[i] == 0) continue;
    const std::int64_t extent = places.indices[i].extent;
    const int node = places.indices[i].tensor.node;
    const ops::IntegerRange range = ops::range_of(graph.layout(node).dtype);
    ir::Value index = values.index(i, type);
    if (range.lowest < 0 && places.wraps)
      index = index + ((index >> (ir::bits_of(type) - 1)) & values.amount(extent, type));
    const bool may_stray = range.lowest < 0 || std::cmp_greater_equal(range.highest, extent);
    if (may_stray && !find_in_inputs(graph, node, request))
      index = builder.min(builder.max(index, 0), values.amount(extent - 1, type));
    sum = sum + (index_strides[i] == 1 ? index : index * values.amount(index_strides[i], type));
  }
  return sum;
}

}  // namespace shapejit::graph
