#include "tuning/standings.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

namespace shapejit::tuning {
namespace {

// Disturbances only ever add time, so it is below the median.
double typical(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[(values.size() - 1) / 3];
}

}  // namespace

void Standings::add_round(double margin, const std::function<double(std::size_t)>& sample) {
  const std::vector<double> earlier = seconds();
  const double bound = margin * std::ranges::min(earlier);
  std::vector<std::pair<std::size_t, double>> turns;
  for (std::size_t entry = 0; entry < earlier.size(); ++entry) {
    if (earlier[entry] <= bound) turns.emplace_back(entry, 0);
  }
  // A new order in each round keeps a slow moment from meeting the same entries.
  std::ranges::shuffle(turns, std::mt19937(samples_[turns.front().first].size()));
  std::vector<double> slowdowns;
  for (auto& [entry, time] : turns) {
    time = sample(entry);
    slowdowns.push_back(bound == 0 ? 1 : time / earlier[entry]);
  }
  std::ranges::sort(slowdowns);
  const double median = std::midpoint(slowdowns[(slowdowns.size() - 1) / 2], slowdowns[slowdowns.size() / 2]);
  for (const auto& [entry, time] : turns) samples_[entry].push_back(time / median);
}

std::vector<double> Standings::seconds() const {
  std::vector<double> all(samples_.size());
  std::ranges::transform(samples_, all.begin(), typical);
  return all;
}

}  // namespace shapejit::tuning
