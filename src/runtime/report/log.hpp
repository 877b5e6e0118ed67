#pragma once

#include <algorithm>
#include <cstdio>
#include <string>

namespace shapejit::runtime {

// Prints one line on stderr, whatever control characters the message holds.
inline void log_line(std::string message) {
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
  std::fprintf(stderr, "shapejit: %s\n", message.c_str());
}

}  // namespace shapejit::runtime
