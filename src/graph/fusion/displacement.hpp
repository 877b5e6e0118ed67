#pragma once

#include <cstdint>
#include <functional>

#include "graph/inference.hpp"
#include "graph/schedule.hpp"

// From the indices of a gather or an update to the elements by which they displace its access.
namespace shapejit::graph {

// In an operand with these strides, whose dimensions follow `map`: the step for each index.
Dims strides_of_indices(const ops::Indexing& places, const ops::IndexMap& map, const Dims& strides);

// As Access::reach, given those.
std::int64_t reach_of(const ops::Indexing& places, const Dims& index_strides);

// What the stage that is being lowered supplies, as a value of the given type.
struct IndexValues {
  std::function<ir::Value(std::size_t number, ir::Type type)> index;
  std::function<ir::Value(std::int64_t size, ir::Type type)> amount;  // which may change between calls
};

// It has 32 bits if those will do. A computed index is checked too late, so it is kept in range.
ir::Value lower_displacement(ir::Builder& builder, const TypedGraph& graph, const Request& request,
                             const ops::Indexing& places, const Dims& index_strides,
                             const IndexValues& values);

}  // namespace shapejit::graph
