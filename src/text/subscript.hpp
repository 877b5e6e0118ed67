#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace shapejit::text {

// What stands between two commas of x[...], split at its colons: nothing for `...`, an integer, a tensor or
// None alone, or the two or three parts of a slice, with None for those left out.
using Subscript = std::vector<ops::Argument>;

// Indexes as NumPy does, through slice, select, unsqueeze and index. Throws Error.
ops::Argument apply_subscripts(graph::GraphBuilder& builder, ops::Argument self,
                               std::span<const Subscript> subscripts);

// For x[subscripts] = values, with a tensor among the subscripts. `part` is the view of x that has a whole
// dimension in place of each of those. Gives its new value.
ops::Ref put_at_subscripts(graph::GraphBuilder& builder, ops::Ref part, std::span<const Subscript> subscripts,
                           ops::Ref values);

}  // namespace shapejit::text
