#include "support/usage.hpp"

#include <bit>
#include <filesystem>
#include <fstream>
#include <limits>

namespace shapejit::test {

std::vector<Mapping> mappings() {
  std::vector<Mapping> all;
  std::ifstream file("/proc/self/maps");
  Mapping mapping;
  char dash = 0;
  while (file >> std::hex >> mapping.begin >> dash >> mapping.end >> mapping.access) {
    all.push_back(mapping);
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return all;
}

std::string access_of(const void* address) {
  const auto place = std::bit_cast<std::uintptr_t>(address);
  for (const Mapping& mapping : mappings()) {
    if (mapping.begin <= place && place < mapping.end) return mapping.access;
  }
  return "";
}

Usage usage() {
  constexpr double kPagesPerMb = 256;
  double pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  return {resident_pages / kPagesPerMb, std::ssize(mappings()),
          std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {})};
}

}  // namespace shapejit::test
