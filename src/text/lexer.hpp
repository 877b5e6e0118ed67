#pragma once

#include <shapejit/scalar.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ir/formatting.hpp"

namespace shapejit::text {

struct Token {
  enum class Kind : std::uint8_t { kEnd, kName, kNumber, kString, kSymbol };

  Kind kind = Kind::kEnd;
  std::string_view text;  // points into the source; a string keeps its quotes

  bool is(std::string_view symbol) const {
    // No symbol is longer than "...", so this needs no call of memcmp.
    return kind == Kind::kSymbol && text.front() == symbol.front() && text.size() == symbol.size() &&
           text.back() == symbol.back();
  }
  // For messages: "'+'" or "the end of the text".
  std::string describe() const;
};

// Splits the text form into tokens, skipping spaces and comments.
class Lexer {
 public:
  explicit Lexer(std::string_view source);

  const Token& peek() const { return token_; }
  Token peek_second() const;
  Token take();
  bool take_if(std::string_view symbol);
  // Takes "name =" if that comes next.
  std::optional<Token> take_assigned_name();

  // The value of a number token. Negating it here lets the lowest int64 be written.
  Scalar number(const Token& token, bool negated) const;

  // "line 1, column 16", then the message, then the token shown in its line.
  std::string point_to(const Token& token, std::string_view message = "") const;
  // Throws an Error that gives the token's line and column, and shows it in its line.
  [[noreturn]] void fail(const Token& token, const std::string& message) const;
  template <class First, class... Rest>
  [[noreturn]] void fail(const Token& token, fmt::format_string<const First&, const Rest&...> message,
                         const First& first, const Rest&... rest) const {
    fail(token, fmt::format(message, first, rest...));
  }
  // Gives what `work` does. An Error from it gets the token's line and column.
  auto blaming(const Token& token, auto work) const try { return work(); } catch (const Error& error) {
    fail(token, error.what());
  }

 private:
  void skip_blanks();
  Token scan() const;

  std::string_view source_;
  std::string_view rest_;
  Token token_;
};

}  // namespace shapejit::text
