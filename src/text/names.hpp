#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/graph.hpp"

// The words of the text form.
namespace shapejit::text {

inline constexpr std::size_t kMaxNameBytes = 128;

struct CodePoint {
  char32_t value;
  std::size_t bytes;
};

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

// The first character of UTF-8 text that is not empty. A byte that starts none gives kReplacementCharacter.
CodePoint first_code_point(std::string_view text);

inline bool is_line_end(char32_t c) {
  return c == '\n' || c == '\r' || c == 0x85 || c == 0x2028 || c == 0x2029;
}

// Unicode's white space, and the zero-width spaces that come along with pasted text.
inline bool is_blank(char32_t c) {
  if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r');
  return is_line_end(c) || (c >= 0x2000 && c <= 0x200B) ||
         std::u32string_view(U"\u00A0\u202F\u205F\u2060\u3000\uFEFF").find(c) != std::u32string_view::npos;
}

// Without the blanks at its ends.
std::string_view trim(std::string_view text);

// The length in bytes of the identifier that `text` starts with; 0 if there is none.
std::size_t identifier_length(std::string_view text);

// The value of a word such as True, inf or f32.
std::optional<ops::Argument> literal_named(std::string_view name);

// Adds an input to a graph. Throws Error unless the name is an identifier that no literal or other input has.
ops::Ref declare_input(graph::GraphBuilder& builder, std::string name, bool is_scalar);

using DeclaredExtent = std::variant<std::int64_t, std::string>;  // a constant, or the name of a size

// The same for a tensor of a given dtype and shape.
ops::Ref declare_tensor(graph::GraphBuilder& builder, std::string name, DType dtype,
                        const std::vector<DeclaredExtent>& shape);

}  // namespace shapejit::text
