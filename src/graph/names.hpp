#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "ops/argument.hpp"

// The words of the text form.
namespace shapejit::graph {

inline constexpr std::size_t kMaxNameBytes = 128;

struct CodePoint {
  char32_t value;
  std::size_t bytes;
};

// The first character of UTF-8 text that is not empty. A byte that starts none gives U+FFFD.
CodePoint first_code_point(std::string_view text);

// The length in bytes of the identifier that `text` starts with; 0 if there is none.
std::size_t identifier_length(std::string_view text);

// The value of a word such as True, inf or f32.
std::optional<ops::Argument> literal_named(std::string_view name);

}  // namespace shapejit::graph
