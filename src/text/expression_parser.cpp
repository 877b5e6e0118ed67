#include "text/expression_parser.hpp"

#include <shapejit/dims.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "ir/dtypes.hpp"
#include "ops/operator.hpp"
#include "ops/small_vector.hpp"
#include "ops/suggestion.hpp"
#include "text/folding.hpp"
#include "text/names.hpp"
#include "text/parser.hpp"
#include "text/results.hpp"
#include "text/subscript.hpp"

namespace shapejit::text {
namespace {

constexpr int kComparison = 1;
constexpr int kUnary = 8;
constexpr int kPower = 9;

struct Symbol {
  std::string_view text;
  std::string_view name;
  int precedence;
};

constexpr Symbol kPrefixes[] = {
    {"-", "neg", kUnary}, {"+", "positive", kUnary}, {"~", "bitwise_not", kUnary}};

constexpr Symbol kInfixes[] = {
    {"==", "eq", kComparison},
    {"!=", "ne", kComparison},
    {"<", "lt", kComparison},
    {"<=", "le", kComparison},
    {">", "gt", kComparison},
    {">=", "ge", kComparison},
    {"|", "bitwise_or", 2},
    {"^", "bitwise_xor", 3},
    {"&", "bitwise_and", 4},
    {"<<", "bitwise_left_shift", 5},
    {">>", "bitwise_right_shift", 5},
    {"+", "add", 6},
    {"-", "sub", 6},
    {"*", "mul", 7},
    {"@", "matmul", 7},
    {"/", "div", 7},
    {"//", "floor_divide", 7},
    {"%", "remainder", 7},
    {"**", "pow", kPower},
};

const Symbol* find_symbol(std::span<const Symbol> symbols, const Token& token) {
  const auto found =
      std::ranges::find_if(symbols, [&](const Symbol& symbol) { return token.is(symbol.text); });
  return found == symbols.end() ? nullptr : &*found;
}

bool ends_index(const Token& token) { return token.is(",") || token.is("]"); }

// Python's words for what is written another way here.
void refuse_python_keyword(const Lexer& lexer, const Token& token) {
  if (token.text == "if")
    lexer.fail(token, "write where(condition, a, b) in place of 'a if condition else b'");
  if (token.text == "and" || token.text == "or" || token.text == "not") {
    lexer.fail(token, "write &, | and ~ in place of and, or and not, as in (a < b) & (b < c)");
  }
}

struct Operand {
  ops::Argument value;
  std::string_view keyword;    // set if it is a keyword argument
  bool is_comparison = false;  // outside of parentheses, where Python would chain it
  bool is_ellipsis = false;
  bool precedes_colon = false;  // in a slice
};

// A shunting yard with Python's precedence. It does not recurse: nesting only grows its two lists.
class ExpressionParser {
 public:
  ExpressionParser(Scope& scope, bool reading_results) : scope_(scope), reading_results_(reading_results) {}

  // Gives one value, unless it is reading results.
  std::span<Operand> read() {
    for (State state = State::kBeforeOperand; state != State::kDone;) {
      if (std::max(pending_.size(), operands_.size()) > kMaxNesting) {
        lexer_.fail(lexer_.peek(),
                    "an expression nests at most {} deep, and holds at most that many operands in waiting",
                    kMaxNesting);
      }
      state = state == State::kBeforeOperand ? read_operand() : read_operator();
    }
    return operands_;
  }

 private:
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

  State read_operand() {
    const Token token = lexer_.take();
    if (token.kind == Token::Kind::kName) return read_name(token);
    if (token.is("(")) return open(Pending::Kind::kGroup, token);
    if (token.is("[")) return open(Pending::Kind::kList, token);
    if (const Symbol* prefix = find_symbol(kPrefixes, token)) {
      pending_.push_back({Pending::Kind::kPrefix, token, prefix->name, prefix->precedence});
      return State::kBeforeOperand;
    }
    if (token.kind == Token::Kind::kString) {
      operands_.emplace_back().value = std::string(token.text.substr(1, token.text.size() - 2));
    } else if (token.kind == Token::Kind::kNumber) {
      const bool negated = !pending_.empty() && pending_.back().name == "neg" &&
                           pending_.back().kind == Pending::Kind::kPrefix && !lexer_.peek().is("**");
      if (negated) pending_.pop_back();
      operands_.push_back({lexer_.number(token, negated)});
    } else {
      lexer_.fail(token, "expected a value, but found {}", token.describe());
    }
    return State::kAfterOperand;
  }

  State read_name(const Token& name) {
    if (lexer_.take_if("(")) return open(Pending::Kind::kCall, name);
    if (const auto variable = scope_.variables.find(name.text); variable != scope_.variables.end()) {
      push_variable(name, *variable->second);
    } else if (auto literal = literal_named(name.text)) {
      operands_.push_back({std::move(*literal)});
    } else {
      refuse_name(name);
    }
    return State::kAfterOperand;
  }

  void push_variable(const Token& name, const ops::Argument& value) {
    if (const auto* tensors = ops::tensors_in(value)) scope_.repeated_entries += tensors->size();
    if (scope_.repeated_entries > kMaxRepeatedEntries) {
      lexer_.fail(name, "the uses of named lists of tensors come to at most {} entries in all",
                  kMaxRepeatedEntries);
    }
    if (ops::has_sizes(value)) scope_.size_bytes += ops::to_string(value).size();
    if (scope_.size_bytes > kMaxTextBytes)
      lexer_.fail(name, "written out, the uses of sizes come to at most {} bytes in all", kMaxTextBytes);
    operands_.push_back({value});
  }

  [[noreturn]] void refuse_name(const Token& name) const {
    refuse_python_keyword(lexer_, name);
    if (!ops::overloads_of(name.text).empty()) {
      lexer_.fail(name, "{} is an operator; its arguments follow in parentheses", name.describe());
    }
    std::vector<std::string_view> names;
    for (const auto& [variable, value] : scope_.variables) names.push_back(variable);
    std::ranges::sort(names);
    names.insert(names.end(), {"True", "False", "None", "inf", "nan"});
    for (const DType dtype : kDTypes) names.push_back(name_of(dtype));
    std::string advice = ops::suggestion(name.text, names);
    if (advice.empty() && lexer_.peek().is(".")) advice = "; operators and dtypes take no module prefix";
    lexer_.fail(name, "unknown name {}{}", name.describe(), advice);
  }

  [[noreturn]] void refuse_attribute(const Token& name) const {
    if (name.text == "T") {
      lexer_.fail(name,
                  "there is no .T; write .mT to swap the last two dimensions, or permute for another order");
    }
    if (!ops::overloads_of(name.text).empty()) refuse_name(name);
    constexpr std::array<std::string_view, 1> kAttributes{"mT"};
    lexer_.fail(name, "expected 'mT' or an operator's call after '.', but found {}{}", name.describe(),
                ops::suggestion(name.text, kAttributes));
  }

  State read_operator() {
    const Token token = lexer_.peek();
    if (lexer_.take_if(".")) return read_method();
    if (lexer_.take_if("[")) return open(Pending::Kind::kIndex, token, 1);
    if (const Symbol* infix = find_symbol(kInfixes, token)) {
      push_infix(lexer_.take(), infix->name, infix->precedence);
      return State::kBeforeOperand;
    }
    refuse_python_keyword(lexer_, token);
    reduce(kComparison);
    if (pending_.empty()) {
      if (!reading_results_ || !lexer_.take_if(",")) return State::kDone;
      const bool at_end = lexer_.peek().kind == Token::Kind::kEnd || lexer_.peek().is(";");
      return at_end ? State::kDone : State::kBeforeOperand;
    }
    end_item();
    if (pending_.back().kind == Pending::Kind::kIndex && lexer_.take_if(":")) {
      operands_.back().precedes_colon = true;
      return start_index_part();
    }
    if (!lexer_.take_if(",")) return close();
    if (pending_.back().kind == Pending::Kind::kGroup) pending_.back().kind = Pending::Kind::kTuple;
    return start_item();
  }

  // x.mT, max(x, 1).values, and x.name(...) for name(x, ...).
  State read_method() {
    const Token name = lexer_.take();
    if (name.kind == Token::Kind::kName && lexer_.take_if("(")) return open(Pending::Kind::kCall, name, 1);
    if (const auto result = result_named(scope_.builder, operands_.back().value, name.text)) {
      operands_.back().value = *result;
      return State::kAfterOperand;
    }
    if (name.text != "mT") refuse_attribute(name);
    reduce_call({.kind = Pending::Kind::kCall, .token = name, .first_operand = operands_.size() - 1});
    return State::kAfterOperand;
  }

  State open(Pending::Kind kind, const Token& token, std::size_t operands_inside = 0) {
    pending_.push_back({.kind = kind, .token = token, .first_operand = operands_.size() - operands_inside});
    return start_item();
  }

  State start_item() {
    if (lexer_.peek().is(")") || lexer_.peek().is("]")) return close();
    Pending& bracket = pending_.back();
    if (bracket.kind == Pending::Kind::kIndex) return start_index_part();
    if (bracket.kind != Pending::Kind::kCall) return State::kBeforeOperand;
    if (const auto name = lexer_.take_assigned_name()) {
      bracket.keyword = name->text;
    } else if (!bracket.keyword.empty()) {
      lexer_.fail(lexer_.peek(), "a positional argument cannot follow a keyword argument");
    }
    return State::kBeforeOperand;
  }

  // A part of a slice that is left out stands for None.
  State start_index_part() {
    const bool is_in_slice = operands_.back().precedes_colon;
    if (!is_in_slice && lexer_.take_if("...")) {
      if (!ends_index(lexer_.peek())) lexer_.fail(lexer_.peek(), "expected ',' or ']' after '...'");
      operands_.emplace_back().is_ellipsis = true;
    } else if (lexer_.peek().is(":") || (is_in_slice && ends_index(lexer_.peek()))) {
      operands_.emplace_back();
    } else {
      return State::kBeforeOperand;
    }
    return State::kAfterOperand;
  }

  void end_item() {
    operands_.back().keyword = pending_.back().keyword;
    operands_.back().is_comparison = false;
  }

  // Whether the bracket that has just closed is that of `-> (a, b)`, and no list of integers or tensors.
  bool encloses_all_results(const Pending& bracket) const {
    if (!reading_results_ || bracket.kind != Pending::Kind::kTuple) return false;
    if (!pending_.empty() || bracket.first_operand > 0) return false;
    return !lexer_.peek().is(",") && find_symbol(kInfixes, lexer_.peek()) == nullptr;
  }

  State close() {
    const Pending bracket = pending_.back();
    pending_.pop_back();
    const bool is_square = bracket.kind == Pending::Kind::kList || bracket.kind == Pending::Kind::kIndex;
    const std::string_view closer = is_square ? "]" : ")";
    if (const Token found = lexer_.peek(); !lexer_.take_if(closer)) {
      if (found.kind == Token::Kind::kEnd) lexer_.fail(bracket.token, "the closing '{}' is missing", closer);
      lexer_.fail(found, "expected an operator, ',' or '{}', but found {}", closer, found.describe());
    }
    if (encloses_all_results(bracket)) return State::kDone;
    if (bracket.kind == Pending::Kind::kCall) {
      reduce_call(bracket);
    } else if (bracket.kind == Pending::Kind::kIndex) {
      reduce_index(bracket);
    } else if (bracket.kind != Pending::Kind::kGroup || operands_.size() == bracket.first_operand) {
      reduce_list(bracket);
    }
    return State::kAfterOperand;
  }

  void push_infix(const Token& token, std::string_view name, int precedence) {
    if (precedence != kPower) reduce(precedence);  // ** groups from the right
    if (precedence == kComparison && operands_.back().is_comparison) {
      lexer_.fail(token, "comparisons do not chain, and & and | bind tighter; write (a < b) & (b < c)");
    }
    pending_.push_back({Pending::Kind::kInfix, token, name, precedence});
  }

  void reduce(int precedence) {
    for (; !pending_.empty() && pending_.back().precedence >= precedence; pending_.pop_back()) {
      lexer_.blaming(pending_.back().token, [&] { reduce_operator(pending_.back()); });
      scope_.credit(pending_.back().token);
    }
  }

  void reduce_operator(const Pending& op) {
    const std::size_t count = op.kind == Pending::Kind::kInfix ? 2 : 1;
    const std::size_t first = operands_.size() - count;
    const std::array arguments{operands_[first].value, operands_.back().value};
    const std::span given(arguments.data(), count);
    std::optional<ops::Argument> folded = fold(op.token.text, given);
    replace_operands(first, folded ? std::move(*folded) : scope_.builder.apply(op.name, given));
    operands_.back().is_comparison = op.precedence == kComparison;
  }

  void reduce_list(const Pending& bracket) {
    const auto items = std::span(operands_).subspan(bracket.first_operand);
    if (!items.empty() && std::ranges::all_of(items, ops::is_tensor, &Operand::value)) {
      ops::RefList tensors;
      for (const Operand& item : items) tensors.push_back(std::get<ops::Ref>(item.value));
      replace_operands(bracket.first_operand, std::move(tensors));
      return;
    }
    if (items.size() > kMaxRank) lexer_.fail(bracket.token, "a list has at most {} entries", kMaxRank);
    const auto is_index = [](const ops::Argument& item) {
      return ops::is_tensor(item) || item == ops::Argument();
    };
    if (!items.empty() && std::ranges::all_of(items, is_index, &Operand::value)) {
      ops::OptionalRefList indices;
      for (const Operand& item : items) {
        const auto* tensor = std::get_if<ops::Ref>(&item.value);
        indices.push_back(tensor != nullptr ? std::optional(*tensor) : std::nullopt);
      }
      replace_operands(bracket.first_operand, std::move(indices));
      return;
    }
    std::vector<ops::Argument> integers;
    for (Operand& item : items) {
      if (!ops::is_integer_argument(item.value)) {
        lexer_.fail(bracket.token, "a list holds only constant integers or only tensors, but this one has {}",
                    ops::to_string(item.value));
      }
      integers.push_back(std::move(item.value));
    }
    replace_operands(bracket.first_operand, ops::list_of_integers(integers));
  }

  void reduce_call(const Pending& call) {
    ops::SmallVector<ops::Argument, 4> positional;
    ops::SmallVector<ops::KeywordArgument, 4> keywords;
    for (Operand& operand : std::span(operands_).subspan(call.first_operand)) {
      if (operand.keyword.empty()) {
        positional.push_back(std::move(operand.value));
      } else {
        keywords.push_back({operand.keyword, std::move(operand.value)});
      }
    }
    refuse_python_keyword(lexer_, call.token);
    const auto apply = [&] {
      auto size = keywords.empty() ? fold_sizes(call.token.text, positional) : std::nullopt;
      return size ? std::move(*size) : scope_.builder.call(call.token.text, positional, keywords);
    };
    replace_operands(call.first_operand, lexer_.blaming(call.token, apply));
    scope_.credit(call.token);
  }

  void reduce_index(const Pending& bracket) {
    std::vector<Subscript> subscripts;
    for (bool is_in_slice = false; Operand & part : std::span(operands_).subspan(bracket.first_operand + 1)) {
      if (!std::exchange(is_in_slice, part.precedes_colon)) subscripts.emplace_back();
      if (!part.is_ellipsis) subscripts.back().push_back(std::move(part.value));
    }
    const ops::Argument& self = operands_[bracket.first_operand].value;
    const auto apply = [&]() -> ops::Argument {
      if (const auto* list = std::get_if<ops::RefList>(&self)) return item_of(*list, subscripts);
      return apply_subscripts(scope_.builder, self, subscripts);
    };
    replace_operands(bracket.first_operand, lexer_.blaming(bracket.token, apply));
    scope_.credit(bracket.token);
  }

  void replace_operands(std::size_t first, ops::Argument value) {
    while (operands_.size() > first) operands_.pop_back();
    operands_.push_back({std::move(value)});
  }

  Scope& scope_;
  Lexer& lexer_ = scope_.lexer;
  bool reading_results_;
  ops::SmallVector<Operand, 8> operands_;
  ops::SmallVector<Pending, 8> pending_;
};

}  // namespace

ops::Argument parse_value(Scope& scope) {
  return std::move(ExpressionParser(scope, false).read().front().value);
}

std::vector<ops::Argument> parse_results(Scope& scope) {
  std::vector<ops::Argument> results;
  ExpressionParser parser(scope, true);
  for (Operand& operand : parser.read()) results.push_back(std::move(operand.value));
  return unpacked(std::move(results));
}

}  // namespace shapejit::text
