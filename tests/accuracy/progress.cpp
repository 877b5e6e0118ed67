#include "progress.hpp"

#include <array>
#include <bit>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "replace_file.hpp"

namespace shapejit::accuracy {
namespace {

// Doubles are kept as their bits, since streams cannot read inf or NaN back.
using WorstBits = std::array<std::uint64_t, 3>;

}  // namespace

ProgressByName load_progress(const std::string& path) {
  ProgressByName all;
  std::ifstream file(path);
  for (std::string name; file >> name;) {
    Progress& progress = all[name];
    std::size_t count = 0;
    file >> progress.fingerprint >> progress.steps >> count;
    for (WorstBits bits; progress.worst.size() < count && file >> bits[0] >> bits[1] >> bits[2];) {
      progress.worst.push_back(std::bit_cast<Worst>(bits));
    }
    if (!file)
      throw std::runtime_error(path + " is not a state file; name another, or delete it to start afresh");
  }
  return all;
}

void save_progress(const ProgressByName& all, const std::string& path) {
  std::ostringstream file;
  for (const auto& [name, progress] : all) {
    file << name << ' ' << progress.fingerprint << ' ' << progress.steps << ' ' << progress.worst.size();
    for (const Worst& worst : progress.worst) {
      for (const std::uint64_t bits : std::bit_cast<WorstBits>(worst)) file << ' ' << bits;
    }
    file << '\n';
  }
  replace_file(path, file.str());
}

}  // namespace shapejit::accuracy
