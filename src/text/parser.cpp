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

DeclaredExtent parse_extent(Lexer& lexer) {
  if (lexer.peek().kind == Token::Kind::kName) return std::string(lexer.take().text);
  const bool is_integer =
      lexer.peek().kind == Token::Kind::kNumber && lexer.number(lexer.peek(), false).dtype() == DType::kI64;
  if (!is_integer) refuse_next(lexer, "an extent, or the name of a size");
  return lexer.number(lexer.take(), false).to<std::int64_t>();
}

// What follows the dtype in "x: f32[batch, 64]".
void parse_declared_shape(Scope& scope, const Token& name, DType dtype) {
  Lexer& lexer = scope.lexer;
  expect(lexer, "[", "'[' and a shape, as in f32[batch, 64]");
  std::vector<DeclaredExtent> shape;
  std::vector<std::string_view> sizes;
  while (shape.size() <= kMaxRank && !lexer.take_if("]")) {
    if (lexer.peek().kind == Token::Kind::kName) sizes.push_back(lexer.peek().text);
    shape.push_back(parse_extent(lexer));
    if (!lexer.peek().is("]")) expect(lexer, ",", "',' or ']'");
  }
  scope.variables[name.text] = std::make_shared<ops::Argument>(lexer.blaming(
      name, [&] { return declare_tensor(scope.builder, std::string(name.text), dtype, shape); }));
  for (const std::string_view size : sizes)
    scope.variables[size] = std::make_shared<ops::Argument>(scope.builder.size_named(size));
}

void parse_input(Scope& scope) {
  Lexer& lexer = scope.lexer;
  if (lexer.peek().kind != Token::Kind::kName) refuse_next(lexer, "the name of an input");
  const Token name = lexer.take();
  bool is_scalar = false;
  if (lexer.take_if(":")) {
    if (const std::optional<DType> dtype = ops::dtype_named(lexer.peek().text)) {
      lexer.take();
      return parse_declared_shape(scope, name, *dtype);
    }
    if (lexer.peek().text != "Scalar" && lexer.peek().text != "Tensor")
      refuse_next(lexer, "'Scalar', 'Tensor', or a dtype and a shape");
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

// False if the results come next. `assert` is no reserved word, so a variable may hide it.
bool parse_statement(Scope& scope) {
  Lexer& lexer = scope.lexer;
  if (const std::vector<Token> names = take_assigned_names(lexer); !names.empty()) {
    parse_assignment(scope, names);
    return true;
  }
  if (lexer.peek().text != "assert" || scope.variables.contains("assert")) return false;
  const Token keyword = lexer.take();
  const ops::Argument condition = parse_value(scope);
  lexer.blaming(keyword, [&] { scope.builder.require(condition); });
  return true;
}

graph::Graph parse_statements(Scope& scope) {
  Lexer& lexer = scope.lexer;
  while (parse_statement(scope)) expect(lexer, ";", "';' and then the function's result");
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

ops::Argument parse_size(std::string_view text, std::span<const std::string> names) {
  Scope scope{lexer_of(text)};
  for (const std::string& name : names)
    scope.variables[name] = std::make_shared<ops::Argument>(scope.builder.size_named(name));
  const Token first = scope.lexer.peek();
  ops::Argument size = parse_value(scope);
  if (scope.lexer.peek().kind != Token::Kind::kEnd)
    refuse_next(scope.lexer, "an operator or the end of the text");
  if (!std::holds_alternative<ops::Size>(size) && !std::holds_alternative<Scalar>(size))
    scope.lexer.fail(first, "this is no integer arithmetic on sizes");
  return size;
}

}  // namespace shapejit::text
