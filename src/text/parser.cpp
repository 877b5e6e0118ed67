#include "text/parser.hpp"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "text/expression_parser.hpp"
#include "text/lexer.hpp"
#include "text/names.hpp"

namespace shapejit::text {
namespace {

std::string_view within_limit(std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    throw Error(fmt::format("a function's text has at most {} bytes, but this one has {}", kMaxTextBytes,
                            text.size()));
  }
  return text;
}

// The parts around the expressions: the inputs, the assignments and the results.
class FunctionParser {
 public:
  explicit FunctionParser(std::string_view text) : lexer_(within_limit(text)) {}

  // The name must outlive the parser.
  void declare(std::string_view name, bool is_scalar) {
    variables_[name] = std::make_shared<ops::Argument>(declare_input(builder_, std::string(name), is_scalar));
  }

  void parse_inputs() {
    expect("(", "'(' and the inputs, as in (a, b) -> a * b");
    while (!lexer_.take_if(")")) {
      parse_input();
      if (!lexer_.peek().is(")")) expect(",", "',' or ')'");
    }
    expect("->", "'->'");
  }

  graph::Graph parse_body() && {
    ExpressionParser expressions(lexer_, builder_, variables_);
    while (const auto name = take_assigned_name()) {
      auto value = take_lone_variable();
      if (value == nullptr) value = std::make_shared<ops::Argument>(expressions.parse_value());
      variables_[*name] = std::move(value);
      expect(";", "';' and then the function's result");
    }
    const Token first = lexer_.peek();
    const std::vector<ops::Argument> results = expressions.parse_results();
    lexer_.take_if(";");
    if (lexer_.peek().kind != Token::Kind::kEnd) refuse("an operator, ',' or the end of the text");
    try {
      return std::move(builder_).finish(results);
    } catch (const Error& error) {
      lexer_.fail(first, error.what());
    }
  }

 private:
  [[noreturn]] void refuse(const char* expected) const {
    lexer_.fail(lexer_.peek(), "expected {}, but found {}", expected, lexer_.peek().describe());
  }

  void expect(std::string_view symbol, const char* expected) {
    if (!lexer_.take_if(symbol)) refuse(expected);
  }

  void parse_input() {
    if (lexer_.peek().kind != Token::Kind::kName) refuse("the name of an input");
    const Token name = lexer_.take();
    bool is_scalar = false;
    if (lexer_.take_if(":")) {
      if (lexer_.peek().text != "Scalar" && lexer_.peek().text != "Tensor") refuse("'Scalar' or 'Tensor'");
      is_scalar = lexer_.take().text == "Scalar";
    }
    try {
      declare(name.text, is_scalar);
    } catch (const Error& error) {
      lexer_.fail(name, error.what());
    }
  }

  // Takes "name =" if that comes next.
  std::optional<std::string_view> take_assigned_name() {
    Lexer ahead = lexer_;
    const Token name = ahead.take();
    if (name.kind != Token::Kind::kName || !ahead.take_if("=")) return std::nullopt;
    if (literal_named(name.text))
      lexer_.fail(name, "{} is a literal, and cannot be assigned", name.describe());
    lexer_ = ahead;
    return name.text;
  }

  // Takes a variable if ';' follows it, and otherwise gives null.
  std::shared_ptr<const ops::Argument> take_lone_variable() {
    const auto variable = variables_.find(lexer_.peek().text);
    if (variable == variables_.end()) return nullptr;
    Lexer ahead = lexer_;
    ahead.take();
    if (!ahead.peek().is(";")) return nullptr;
    lexer_ = ahead;
    return variable->second;
  }

  Lexer lexer_;
  graph::GraphBuilder builder_;
  Variables variables_;
};

}  // namespace

graph::Graph parse(std::string_view text) {
  FunctionParser parser(text);
  parser.parse_inputs();
  return std::move(parser).parse_body();
}

graph::Graph parse_body(std::string_view text, std::span<const graph::Input> inputs) {
  FunctionParser parser(text);
  for (const graph::Input& input : inputs) parser.declare(input.name, input.is_scalar);
  return std::move(parser).parse_body();
}

}  // namespace shapejit::text
