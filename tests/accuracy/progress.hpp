#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "error.hpp"

namespace shapejit::accuracy {

// How far the measurement of one function in one dtype has come.
struct Progress {
  std::uint64_t fingerprint = 0;  // of some of its results, so that changed code starts afresh
  std::int64_t steps = 0;
  std::vector<Worst> worst;  // for each instruction set
};

using ProgressByName = std::map<std::string, Progress>;

// A missing file is an empty state. Both throw std::runtime_error.
ProgressByName load_progress(const std::string& path);
void save_progress(const ProgressByName& all, const std::string& path);

}  // namespace shapejit::accuracy
