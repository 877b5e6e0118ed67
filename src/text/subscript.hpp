#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace shapejit::text {

// What stands between two commas of x[...], split at its colons: nothing for `...`, an integer or None alone,
// or the two or three parts of a slice, with None for those left out.
using Subscript = std::vector<ops::Argument>;

// Indexes as NumPy does, through slice, select and unsqueeze. Throws Error.
ops::Argument apply_subscripts(graph::GraphBuilder& builder, ops::Argument self,
                               std::span<const Subscript> subscripts);

}  // namespace shapejit::text
