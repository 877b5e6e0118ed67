#pragma once

#include <shapejit/function.hpp>

#include "graph/graph.hpp"

namespace shapejit {

// Functions of equal graphs share their plans. Finding that out takes a lock, so keep a Function that is hot.
Function make_function(graph::Graph graph);

const graph::Graph& graph_of(const Function& function);

// Calls of a function of one result, on borrowed inputs that are counted at run time.
Tensor call_for_one(const Function& function, std::span<const detail::InputRef> inputs);
void call_into(const Function& function, std::span<const detail::InputRef> inputs, detail::OutputRef out);

}  // namespace shapejit
