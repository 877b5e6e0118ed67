#include "text/parser.hpp"

#include <string>
#include <utility>

#include "text/expression_parser.hpp"
#include "text/names.hpp"

// The parts around the expressions: the inputs, the assignments and the results.
namespace shapejit::text {
namespace {

Lexer lexer_of(std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    throw Error(fmt::format("a function's text has at most {} bytes, but this one has {}", kMaxTextBytes,
                            text.size()));
  }
  return Lexer(text);
}

[[noreturn]] void refuse_next(const Lexer& lexer, const char* expected) {
  lexer.fail(lexer.peek(), "expected {}, but found {}", expected, lexer.peek().describe());
}

void expect(Lexer& lexer, std::string_view symbol, const char* expected) {
  if (!lexer.take_if(symbol)) refuse_next(lexer, expected);
}

// These were free names in the first release, and its texts and pickles keep their meaning.
bool may_hide_its_literal(std::string_view name) { return name == "u16" || name == "u32" || name == "u64"; }

// The name must outlive the scope.
void declare(Scope& scope, std::string_view name, bool is_scalar) {
  scope.variables[name] = std::make_shared<ops::Argument>(
      may_hide_its_literal(name) ? scope.builder.input(std::string(name), is_scalar)
                                 : declare_input(scope.builder, std::string(name), is_scalar));
}

void parse_input(Scope& scope) {
  Lexer& lexer = scope.lexer;
  if (lexer.peek().kind != Token::Kind::kName) refuse_next(lexer, "the name of an input");
  const Token name = lexer.take();
  bool is_scalar = false;
  if (lexer.take_if(":")) {
    if (lexer.peek().text != "Scalar" && lexer.peek().text != "Tensor")
      refuse_next(lexer, "'Scalar' or 'Tensor'");
    is_scalar = lexer.take().text == "Scalar";
  }
  lexer.blaming(name, [&] { declare(scope, name.text, is_scalar); });
}

// A variable that stands alone is shared, not copied.
std::shared_ptr<const ops::Argument> parse_assigned_value(Scope& scope) {
  const auto variable = scope.variables.find(scope.lexer.peek().text);
  if (variable == scope.variables.end() || !scope.lexer.peek_second().is(";"))
    return std::make_shared<ops::Argument>(parse_value(scope));
  scope.lexer.take();
  return variable->second;
}

// Takes "a =" or "a, b =" if that comes next.
std::vector<Token> take_assigned_names(Lexer& lexer) {
  std::vector<Token> names;
  for (Lexer ahead = lexer; ahead.peek().kind == Token::Kind::kName;) {
    names.push_back(ahead.take());
    if (ahead.take_if("=")) {
      lexer = ahead;
      return names;
    }
    if (!ahead.take_if(",")) break;
  }
  return {};
}

void parse_assignment(Scope& scope, std::span<const Token> names) {
  for (const Token& name : names) {
    if (literal_named(name.text) && !may_hide_its_literal(name.text))
      scope.lexer.fail(name, "{} is a literal, and cannot be assigned", name.describe());
  }
  if (names.size() == 1) {
    scope.variables.insert_or_assign(names[0].text, parse_assigned_value(scope));
    return;
  }
  std::vector<ops::Argument> values = parse_results(scope);
  if (values.size() != names.size())
    scope.lexer.fail(names[0], "{} names need as many values, but there {}", names.size(),
                     values.size() == 1 ? "is one" : fmt::format("are {}", values.size()));
  for (std::size_t i = 0; i < names.size(); ++i)
    scope.variables.insert_or_assign(names[i].text, std::make_shared<ops::Argument>(std::move(values[i])));
}

graph::Graph parse_statements(Scope& scope) {
  Lexer& lexer = scope.lexer;
  for (auto names = take_assigned_names(lexer); !names.empty(); names = take_assigned_names(lexer)) {
    parse_assignment(scope, names);
    expect(lexer, ";", "';' and then the function's result");
  }
  const Token first = lexer.peek();
  const std::vector<ops::Argument> results = parse_results(scope);
  lexer.take_if(";");
  if (lexer.peek().kind != Token::Kind::kEnd) refuse_next(lexer, "an operator, ',' or the end of the text");
  return lexer.blaming(first, [&] { return std::move(scope.builder).finish(results, scope.kept); });
}

graph::Graph parse_function(Scope& scope) {
  expect(scope.lexer, "(", "'(' and the inputs, as in (a, b) -> a * b");
  while (!scope.lexer.take_if(")")) {
    parse_input(scope);
    if (!scope.lexer.peek().is(")")) expect(scope.lexer, ",", "',' or ')'");
  }
  expect(scope.lexer, "->", "'->'");
  return parse_statements(scope);
}

}  // namespace

graph::Graph parse(std::string_view text) {
  Scope scope{lexer_of(text)};
  return parse_function(scope);
}

std::string place_of(std::string_view text, int node) {
  std::vector<Token> tokens;
  std::vector<int> kept;
  Scope scope{.lexer = lexer_of(text), .tokens = &tokens, .kept = &kept};
  parse_function(scope);
  const bool is_written = node < std::ssize(kept) && kept[node] < std::ssize(tokens);
  return is_written ? scope.lexer.point_to(tokens[kept[node]]) : "";
}

graph::Graph parse_body(std::string_view text, std::span<const graph::Input> inputs) {
  Scope scope{lexer_of(text)};
  for (const graph::Input& input : inputs) declare(scope, input.name, input.is_scalar);
  return parse_statements(scope);
}

}  // namespace shapejit::text
