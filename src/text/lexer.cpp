#include "text/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "text/names.hpp"

namespace shapejit::text {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::array<std::string_view, 9> kPairs{"->", "**", "//", "<<", ">>", "<=", ">=", "==", "!="};
constexpr std::string_view kSingles = "()[],;:.=+-*/%@&|^~<>";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t line_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size()) {
    const auto [c, bytes] = first_code_point(text.substr(length));
    if (is_line_end(c)) break;
    length += bytes;
  }
  return length;
}

int base_of(std::string_view number) {
  if (number.size() < 2 || number[0] != '0') return 10;
  const std::size_t prefix = std::string_view("xXoObB").find(number[1]);
  return prefix == std::string_view::npos ? 10 : std::array{16, 8, 2}[prefix / 2];
}

// Takes trailing letters too, so that "2x" is one bad number.
std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool after_e = (text[length - 1] == 'e' || text[length - 1] == 'E') && base_of(text) == 10;
    const bool is_sign = (c == '+' || c == '-') && after_e;
    if (!is_sign && !is_digit(c) && c != '.' && identifier_length(text.substr(length, 1)) == 0) break;
  }
  return length;
}

std::string complaint_about(std::string_view text) {
  const auto [c, bytes] = first_code_point(text);
  if (c == kReplacementCharacter || c == 0) return "the text must be UTF-8";
  const std::string shown = c > ' ' ? fmt::format("'{}' ", text.substr(0, bytes)) : "";
  const std::string message = fmt::format("unexpected character {}(U+{:04X})", shown, std::uint32_t{c});
  if (c >= U'‘' && c <= U'‟') return message + "; use plain quotes";
  if (c == U'−' || c == U'–' || c == U'—') return message + "; use a plain '-'";
  if (c == U'→') return message + "; use '->'";
  return c == '!' ? message + "; '~' negates a condition" : message;
}

// The part of a line around `column` (counted from 0), with a caret under that character.
std::string excerpt(std::string_view line, std::size_t column) {
  constexpr std::size_t kContext = 50;  // characters on each side
  const std::size_t first = column - std::min(column, kContext);
  std::string shown = "\n  ";
  for (std::size_t i = 0; !line.empty() && i < column + kContext; ++i) {
    const auto [c, bytes] = first_code_point(line);
    if (i >= first) shown += c < ' ' || c == kReplacementCharacter ? " " : line.substr(0, bytes);
    line.remove_prefix(bytes);
  }
  return shown.append("\n  ").append(column - first, ' ').append("^");
}

}  // namespace

std::string Token::describe() const {
  if (kind == Kind::kEnd) return "the end of the text";
  return kind == Kind::kString ? std::string(text) : fmt::format("'{}'", text);
}

Lexer::Lexer(std::string_view source)
    : source_(source.substr(source.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)), rest_(source_) {
  take();
}

Token Lexer::take() {
  const std::string_view after_previous = rest_.substr(0, 0);
  skip_blanks();
  const Token next = rest_.empty() ? Token{Token::Kind::kEnd, after_previous} : scan();
  if (next.text.size() > kMaxNameBytes) {
    fail(next, "a name, number or string has at most {} bytes", kMaxNameBytes);
  }
  rest_.remove_prefix(next.text.size());
  return std::exchange(token_, next);
}

bool Lexer::take_if(std::string_view symbol) {
  if (!token_.is(symbol)) return false;
  take();
  return true;
}

Token Lexer::peek_second() const {
  Lexer ahead = *this;
  ahead.take();
  return ahead.peek();
}

std::optional<Token> Lexer::take_assigned_name() {
  if (token_.kind != Token::Kind::kName || !peek_second().is("=")) return std::nullopt;
  const Token name = take();
  take();
  return name;
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    const auto [c, bytes] = first_code_point(rest_);
    const bool continues_line = rest_.starts_with("\\\n") || rest_.starts_with("\\\r");
    if (c != '#' && !continues_line && !is_blank(c)) return;
    rest_.remove_prefix(c == '#' ? line_length(rest_) : bytes);
  }
}

Token Lexer::scan() const {
  using enum Token::Kind;
  const char first = rest_.front();
  if (const std::size_t length = identifier_length(rest_); length > 0)
    return {kName, rest_.substr(0, length)};
  if (is_digit(first) || (first == '.' && rest_.size() > 1 && is_digit(rest_[1]))) {
    return {kNumber, rest_.substr(0, number_length(rest_))};
  }
  if (first == '"' || first == '\'') {
    const std::size_t close = rest_.find(first, 1);
    if (close == std::string_view::npos) fail({kString, rest_}, "this string has no closing quote");
    return {kString, rest_.substr(0, close + 1)};
  }
  if (rest_.starts_with("...")) return {kSymbol, rest_.substr(0, 3)};
  const Token pair{kSymbol, rest_.substr(0, 2)};
  if (std::ranges::any_of(kPairs, [&](std::string_view symbol) { return pair.is(symbol); })) return pair;
  if (kSingles.find(first) == std::string_view::npos) fail({kSymbol, rest_}, complaint_about(rest_));
  return {kSymbol, rest_.substr(0, 1)};
}

Scalar Lexer::number(const Token& token, bool negated) const {
  const int base = base_of(token.text);
  std::string digits = (negated ? "-" : "") + std::string(token.text.substr(base == 10 ? 0 : 2));
  std::erase(digits, '_');
  const char* end = digits.data() + digits.size();
  const auto require_valid = [&](std::from_chars_result result, const char* range) {
    if (result.ptr != end || result.ec == std::errc::invalid_argument) {
      fail(token, "{} is not a number", token.describe());
    }
    if (result.ec != std::errc()) fail(token, "{} is beyond the range of {}", token.describe(), range);
  };
  if (base == 10 && digits.find_first_of(".eE") != std::string::npos) {
    double real = 0;
    require_valid(std::from_chars(digits.data(), end, real), "f64");
    return real;
  }
  const auto read = [&](auto integer, const char* range) {
    require_valid(std::from_chars(digits.data(), end, integer, base), range);
    return Scalar(integer);
  };
  const Scalar integer = negated ? read(std::int64_t{}, "i64; write it as a float")
                                 : read(std::uint64_t{}, "u64; write it as a float");
  if (base == 10 && integer.to<bool>() && token.text.front() == '0') {
    fail(token, "an integer cannot start with 0; an octal one starts with 0o");
  }
  return integer;
}

std::string Lexer::point_to(const Token& token, std::string_view message) const {
  std::size_t line = 1;
  std::size_t column = 0;
  std::string_view from_line = source_;
  for (std::string_view rest = source_; rest.data() < token.text.data();) {
    const auto [c, bytes] = first_code_point(rest);
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : bytes);
    ++column;
    if (is_line_end(c)) {
      ++line;
      column = 0;
      from_line = rest;
    }
  }
  return fmt::format("line {}, column {}:{}{}{}", line, column + 1, message.empty() ? "" : " ", message,
                     excerpt(from_line.substr(0, line_length(from_line)), column));
}

void Lexer::fail(const Token& token, const std::string& message) const {
  throw Error(point_to(token, message));
}

}  // namespace shapejit::text
