#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/plan.hpp"
#include "runtime/source.hpp"

namespace shapejit::runtime {

// Every size of one range, or every pair from two, in row-major order.
class SizeGrid {
 public:
  struct Range {
    std::int64_t first;
    std::int64_t last;
    std::int64_t step;

    std::int64_t count() const { return (last - first) / step + 1; }
  };

  // Each has a plan, which takes some tens of microseconds and a few KB for each stage.
  static constexpr std::int64_t kMostPoints = 65536;

  // Throws Error for a bad range, or too many points.
  explicit SizeGrid(std::vector<Range> ranges);

  std::size_t rank() const { return ranges_.size(); }
  std::int64_t points() const;
  std::vector<std::int64_t> sizes_at(std::int64_t point) const;
  // Throws Error for sizes that are no point of it.
  std::size_t point_of(std::span<const std::int64_t> sizes) const;

 private:
  std::vector<Range> ranges_;
};

// A plan for each point, with nothing left to compile. They are one Series, so they share their kernels, and
// they stay out of the cache.
std::vector<std::shared_ptr<const Plan>> plan_range(
    const SizeGrid& grid, const std::shared_ptr<const Source>& source,
    const std::function<Signature(std::span<const std::int64_t> sizes)>& signature_for);

}  // namespace shapejit::runtime
