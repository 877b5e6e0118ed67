#include "runtime/cache/series.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ir/hash.hpp"

namespace shapejit::runtime {
namespace {

// Fewer are as likely to be the layers of one model, each of which deserves an exact kernel at once.
constexpr std::size_t kNeighboursInARun = 4;
// A batch and a length.
constexpr int kChangingSizes = 2;
// Unrelated shapes often differ in just two sizes too. So such a series needs one in this many of the
// function's new shapes.
constexpr std::size_t kShapesForEachNeighbour = 16;

}  // namespace

std::vector<bool> Series::record(std::span<const std::int64_t> amounts) {
  auto form = std::ranges::find(forms_, amounts.size(), std::ranges::size);
  if (form == forms_.end()) form = forms_.emplace(form, amounts.size());

  std::vector<bool> changes;
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    auto& [hashes, values] = (*form)[i];
    const auto hash = static_cast<std::uint16_t>(bucket_of(mix(0, amounts[i]), UINT16_MAX + 1));
    if (values <= kFewValues && std::count(hashes.begin(), hashes.begin() + values, hash) == 0)
      hashes[values++ % kFewValues] = hash;
    if (values <= kFewValues) continue;
    changes.resize(amounts.size());
    changes[i] = true;
  }
  return changes;
}

// One size may stand in many places, and some may hold one more or less. They all move by the same step.
SeriesWatch::Difference SeriesWatch::difference_of(const Sighting& a, const Sighting& b) {
  static_assert(kChangingSizes == 2);
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  std::uint64_t places = 0;
  for (std::size_t i = 0; i < a.count; ++i) {
    const std::uint32_t step = a.extents[i] - b.extents[i];
    if (step == 0) continue;
    if (first == 0) first = step;
    if (second == 0 && step != first) second = step;
    if (step != first && step != second) return {};
    places |= std::uint64_t{step == first ? 1U : 2U} << (2 * i);
  }
  return {(first != 0 ? 1 : 0) + (second != 0 ? 1 : 0), places};
}

SeriesWatch::Place SeriesWatch::observe(const Signature& signature) {
  Sighting sighting{.family = mix(0, signature.definition.get())};

  for (const ops::Layout& layout : signature.inputs()) {
    sighting.family = mix(sighting.family, layout.dtype, layout.shape.size());
    for (const std::int64_t extent : layout.shape) {
      if (sighting.count < kComparedExtents)
        sighting.extents[sighting.count++] = static_cast<std::uint32_t>(extent);
    }
  }

  std::size_t relatives = 0;
  int fewest_sizes = kChangingSizes + 1;
  std::vector<Difference> neighbours;
  neighbours.reserve(kShapesForEachNeighbour);
  for (std::size_t age = 1; age <= kRemembered; ++age) {
    const Sighting& other = sightings_[(next_ - age) % kRemembered];
    if (other.family != sighting.family) continue;
    ++relatives;
    const Difference difference = difference_of(sighting, other);
    if (difference.sizes == 0) continue;
    neighbours.push_back(difference);
    if (difference.sizes < fewest_sizes)
      std::tie(fewest_sizes, sighting.series) = std::pair(difference.sizes, other.series);
    // That settles both the series and that it is running.
    if (difference.sizes == 1 &&
        std::cmp_equal(std::ranges::count(neighbours, difference), kNeighboursInARun))
      break;
  }

  const auto makes_a_run = [&](const Difference& difference) {
    const std::size_t needed = difference.sizes == 1 ? 0 : relatives / kShapesForEachNeighbour;
    return std::cmp_greater_equal(std::ranges::count(neighbours, difference),
                                  std::max(kNeighboursInARun, needed));
  };
  if (!sighting.series) sighting.series = std::make_shared<Series>();
  sightings_[next_++ % kRemembered] = sighting;
  return {std::move(sighting.series), std::ranges::any_of(neighbours, makes_a_run)};
}

}  // namespace shapejit::runtime
