#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.hpp"
#include "text/lexer.hpp"

namespace shapejit::text {

// After `b = a`, both names point to one value, since it may be a long list.
using Variables = std::unordered_map<std::string_view, std::shared_ptr<const ops::Argument>>;

// Reads expressions with Python's precedence, adding their operators to a graph. It is a shunting yard:
// nesting takes room on its own two stacks, and none on the thread's.
class ExpressionParser {
 public:
  ExpressionParser(Lexer& lexer, graph::GraphBuilder& builder, const Variables& variables)
      : lexer_(&lexer), builder_(&builder), variables_(&variables) {}

  // Each stops before the first token that cannot continue it.
  ops::Argument parse_value();
  // Values with commas between them, and maybe parentheses around them all.
  std::vector<ops::Argument> parse_results();

 private:
  struct Operand {
    ops::Argument value;
    std::string_view keyword;    // set if it is a keyword argument
    bool is_comparison = false;  // outside of parentheses, where Python would chain it
    bool is_ellipsis = false;
    bool precedes_colon = false;  // in a slice
  };

  // An operator that waits for its right operand, or a bracket that waits to be closed.
  struct Pending {
    enum class Kind : std::uint8_t { kPrefix, kInfix, kGroup, kTuple, kList, kCall, kIndex };

    Kind kind;
    Token token;
    std::string_view name{};        // of the operator
    int precedence = 0;             // 0 for a bracket
    std::size_t first_operand = 0;  // inside a bracket
    std::string_view keyword{};     // of the argument that is being read
  };

  // What the next token may be.
  enum class State : std::uint8_t { kBeforeOperand, kAfterOperand, kDone };

  void parse(bool results);
  State read_operand();
  State read_name(const Token& name);
  void push_variable(const Token& name, const ops::Argument& value);
  State read_operator();
  State read_method();
  State open(Pending::Kind kind, const Token& token, std::size_t operands_inside = 0);
  State start_item();
  State start_index_part();
  void end_item();
  State close();

  void push_infix(const Token& token, std::string_view name, int precedence);
  void reduce(int precedence);
  void reduce_operator(const Pending& op);
  void reduce_list(const Pending& bracket);
  void reduce_call(const Pending& call);
  void reduce_index(const Pending& bracket);
  void replace_operands(std::size_t first, ops::Argument value);

  [[noreturn]] void refuse_name(const Token& name) const;
  [[noreturn]] void refuse_attribute(const Token& name) const;

  Lexer* lexer_;
  graph::GraphBuilder* builder_;
  const Variables* variables_;
  bool reading_results_ = false;
  std::size_t repeated_entries_ = 0;  // that named lists of tensors have brought so far
  std::vector<Operand> operands_;
  std::vector<Pending> pending_;
};

}  // namespace shapejit::text
