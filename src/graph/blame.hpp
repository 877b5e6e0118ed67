#pragma once

#include <shapejit/error.hpp>

#include <string>

#include "graph/graph.hpp"

namespace shapejit::graph {

// The refusal of one operator among several. Equal functions share a graph, so only the interface that was
// called can add where that operator was written.
class OperatorError : public Error {
 public:
  OperatorError(const std::string& message, int node) : Error(message), node_(node) {}

  int node() const { return node_; }

 private:
  int node_;
};

// Throws the error of a node again. If the graph has other operators, it adds the inputs behind each operand.
[[noreturn]] void blame(const Graph& graph, int node, const Error& error);

}  // namespace shapejit::graph
