#pragma once

#include <functional>
#include <string>

#include "support/usage.hpp"

namespace shapejit::test {

// Runs `body` in a forked child, and says whether it came back in time with no failed expectation.
bool passes_in_child(const std::function<void()>& body);

struct Outcome {
  int status;
  std::string text;  // stdout and stderr
};

Outcome shell(const std::string& line);

// Makes the kernel refuse this process any new executable memory, for good. False before Linux 6.3.
bool deny_executable_memory();
bool can_deny_executable_memory();

}  // namespace shapejit::test
