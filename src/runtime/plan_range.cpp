#include "runtime/plan_range.hpp"

#include <utility>

#include "ir/formatting.hpp"
#include "runtime/cache/series.hpp"

namespace shapejit::runtime {
namespace {

// In a call this short, finding the tails at run time can take as long as the work. So some of those get
// exact kernels. The plan for the previous size says how long a call takes.
constexpr double kShortNanoseconds = 500;
constexpr int kMostShortExact = 256;

std::string range_text(const SizeGrid::Range& range) {
  return fmt::format("{} to {}{}", range.first, range.last,
                     range.step == 1 ? "" : fmt::format(" in steps of {}", range.step));
}

}  // namespace

SizeGrid::SizeGrid(std::vector<Range> ranges) : ranges_(std::move(ranges)) {
  if (ranges_.empty() || ranges_.size() > 2)
    throw Error(fmt::format("specialize_range: there are {} ranges; give one or two", ranges_.size()));
  double all = 1;
  for (const Range& range : ranges_) {
    if (range.first < 0 || range.last < range.first || range.step < 1 ||
        (range.last - range.first) % range.step != 0) {
      throw Error(fmt::format(
          "specialize_range: the sizes are {}; they must rise from 0 or more, by steps that reach the last",
          range_text(range)));
    }
    const std::int64_t steps = (range.last - range.first) / range.step;
    all *= static_cast<double>(steps) + 1;
  }
  if (all > kMostPoints) {
    throw Error(
        fmt::format("specialize_range: that makes {:.0f} kernels, and the limit is {}; pad the sizes to "
                    "multiples of a step",
                    all, kMostPoints));
  }
}

std::int64_t SizeGrid::points() const {
  return ranges_.front().count() * (rank() > 1 ? ranges_[1].count() : 1);
}

std::vector<std::int64_t> SizeGrid::sizes_at(std::int64_t point) const {
  std::vector<std::int64_t> sizes(rank());
  for (std::size_t i = rank(); i-- > 0; point /= ranges_[i].count())
    sizes[i] = ranges_[i].first + point % ranges_[i].count() * ranges_[i].step;
  return sizes;
}

std::size_t SizeGrid::point_of(std::span<const std::int64_t> sizes) const {
  if (sizes.size() != rank())
    throw Error(
        fmt::format("these kernels take {}, not {}", rank() == 1 ? "one size" : "two sizes", sizes.size()));
  std::int64_t point = 0;
  for (std::size_t i = 0; i < rank(); ++i) {
    const Range& range = ranges_[i];
    if (sizes[i] < range.first || sizes[i] > range.last || (sizes[i] - range.first) % range.step != 0)
      throw Error(fmt::format("the size is {}, but these kernels are for {}", sizes[i], range_text(range)));
    point = point * range.count() + (sizes[i] - range.first) / range.step;
  }
  return point;
}

std::vector<std::shared_ptr<const Plan>> plan_range(
    const SizeGrid& grid, const std::shared_ptr<const Source>& source,
    const std::function<Signature(std::span<const std::int64_t> sizes)>& signature_for) {
  Series series;
  Precedent precedent{.is_bounded = true};
  precedent.find_changes = [&, exact_left = kMostShortExact](std::span<const std::int64_t> amounts) mutable {
    std::vector<bool> changes = series.record(amounts);
    const bool is_short = precedent.latest && precedent.latest->pipeline().nanoseconds() < kShortNanoseconds;
    if (is_short && !changes.empty() && exact_left-- > 0) changes.clear();
    return changes;
  };
  std::vector<std::shared_ptr<const Plan>> plans;
  for (std::int64_t point = 0; point < grid.points(); ++point) {
    const std::vector<std::int64_t> sizes = grid.sizes_at(point);
    try {
      precedent.latest = Source::pointing(
          source, [&] { return std::make_shared<const Plan>(signature_for(sizes), precedent); });
    } catch (const Error& error) {
      throw Error(fmt::format("for size {}: {}", fmt::join(sizes, " and "), error.what()));
    }
    plans.emplace_back(precedent.latest)->compile_variants();
  }
  return plans;
}

}  // namespace shapejit::runtime
