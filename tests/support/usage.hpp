#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace shapejit::test {

// One line of /proc/self/maps.
struct Mapping {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::string access;  // such as "r-xp"
};

std::vector<Mapping> mappings();
// Empty if the address is not mapped.
std::string access_of(const void* address);

// What the process holds.
struct Usage {
  double resident_mb;
  std::int64_t mappings;
  std::int64_t descriptors;
};

Usage usage();

}  // namespace shapejit::test
