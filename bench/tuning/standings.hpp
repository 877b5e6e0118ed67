#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace shapejit::tuning {

// The times of entries that take turns. A shared machine changes speed from one moment to the next, so each
// round is scaled to the speed of those before it.
class Standings {
 public:
  explicit Standings(std::size_t entries) : samples_(entries) {}

  // Samples the entries that have taken at most `margin` times as long as the best, or all at first.
  void add_round(double margin, const std::function<double(std::size_t entry)>& sample);
  // A typical time for each entry.
  std::vector<double> seconds() const;

 private:
  std::vector<std::vector<double>> samples_;
};

}  // namespace shapejit::tuning
