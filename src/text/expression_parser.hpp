#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.hpp"
#include "text/lexer.hpp"

namespace shapejit::text {

// A function that is being read: the rest of its text, its graph so far, and the names that it has defined.
struct Scope {
  Lexer lexer;
  graph::GraphBuilder builder;
  // After `b = a`, both names point to one value, since it may be a long list.
  std::unordered_map<std::string_view, std::shared_ptr<const ops::Argument>> variables;
  std::size_t repeated_entries = 0;  // that the uses of named lists of tensors have copied so far
  std::size_t size_bytes = 0;        // likewise, of the text of sizes
  // Only when an error needs the place of an operator: each node's token, and the nodes that the graph keeps.
  std::vector<Token>* tokens = nullptr;
  std::vector<int>* kept = nullptr;

  // Says which token the nodes that were added since the last time come from.
  void credit(const Token& token) const {
    if (tokens != nullptr) tokens->resize(builder.size(), token);
  }
};

// Each adds an expression's operators to the graph, and stops before the first token that cannot continue it.
ops::Argument parse_value(Scope& scope);
// Values with commas between them, and maybe parentheses around them all; or the items of one list.
std::vector<ops::Argument> parse_results(Scope& scope);

}  // namespace shapejit::text
