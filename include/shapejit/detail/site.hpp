#pragma once

namespace shapejit::detail {

// As a default argument, the place of the call. Clang 14 has no std::source_location.
struct Site {
  static constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file;
  int line;
};

}  // namespace shapejit::detail
