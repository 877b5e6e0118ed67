#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/fusion/groups.hpp"

namespace shapejit::graph {

// Turns groups into stages: their programs, and how they walk their buffers.
Schedule lower_groups(const TypedGraph& graph, const Grouping& grouping, const Request& request);

// Also drops the stages that wrote them, whose writes the caller has cleared.
void drop_temporaries(Schedule& schedule, int first_temporary, const std::vector<bool>& is_dropped);

// As "first+second", cut short if that is long.
std::string join_labels(std::string first, std::string_view second);

// The Sum of a reduction; the caller fills in `axes`. It depends only on the nodes that feed the reduction,
// not on which of them go through temporaries.
Sum row_sum_of(const TypedGraph& graph, int node);

// Has each product that can read a packed input in place do so, and each gather of its columns unpack just
// those. All other readers share a temporary, which a stage just before the first of them unpacks it into.
void bind_packed_inputs(Schedule& schedule, const Request& request);

}  // namespace shapejit::graph
