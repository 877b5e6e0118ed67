#pragma once

#include <shapejit/error.hpp>

#include <string>

#include "graph/graph.hpp"

namespace shapejit::graph {

// The refusal of one operator among several. Equal functions share a graph, so only the interface that was
// called can add where that operator was written.
class OperatorError : public Error {
 public:
  OperatorError(const std::string& message, int node, bool is_index_error)
      : Error(message), node_(node), is_index_error_(is_index_error) {}

  int node() const { return node_; }
  // Whether the interface must throw an IndexError for it.
  bool is_index_error() const { return is_index_error_; }

 private:
  int node_;
  bool is_index_error_;
};

// Throws the error of a node again. If the graph has other operators, it adds the inputs behind each operand.
[[noreturn]] void blame(const Graph& graph, int node, const Error& error);

}  // namespace shapejit::graph
