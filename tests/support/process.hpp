#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace shapejit::test {

// Runs `body` in a forked child, and says whether it came back in time with no failed expectation.
bool passes_in_child(const std::function<void()>& body);

// Makes the kernel refuse this process any new executable memory, for good. False before Linux 6.3.
bool deny_executable_memory();
bool can_deny_executable_memory();

// One line of /proc/self/maps.
struct Mapping {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::string access;  // such as "r-xp"
};

std::vector<Mapping> mappings();
// Empty if the address is not mapped.
std::string access_of(const void* address);

}  // namespace shapejit::test
