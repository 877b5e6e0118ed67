#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"
#include "text/subscript.hpp"

// An operator with several results gives a list of tensors. These are the ways to take one apart.
namespace shapejit::text {

// list[1]. Throws Error.
ops::Ref item_of(const ops::RefList& list, std::span<const Subscript> subscripts);

// max(x, 1).indices. Empty if the value has no result of that name.
std::optional<ops::Ref> result_named(const graph::GraphBuilder& builder, const ops::Argument& value,
                                     std::string_view name);

// The items of a list that stands alone, and otherwise the values themselves.
std::vector<ops::Argument> unpacked(std::vector<ops::Argument> values);

}  // namespace shapejit::text
