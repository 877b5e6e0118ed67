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

// More than the different shapes that a program of fixed shapes gives one function.
constexpr std::int64_t kMostStrays = 1024;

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

// The extents that follow one size move by one step, as n and n + 1 do, or by one factor, as n and 3n do.
SeriesWatch::Difference SeriesWatch::difference_of(const Sighting& a, const Sighting& b) {
  const auto move_alike = [&](std::size_t i, std::size_t j) {
    return a.extents[i] - b.extents[i] == a.extents[j] - b.extents[j] ||
           a.extents[i] * b.extents[j] == a.extents[j] * b.extents[i];
  };
  std::array<std::size_t, kChangingSizes> leaders{};  // the first extent of each size
  Difference difference;
  for (std::size_t i = 0; i < a.count; ++i) {
    if (a.extents[i] == b.extents[i]) continue;
    int size = 0;
    while (size < difference.sizes && !move_alike(i, leaders[size])) ++size;
    if (size == kChangingSizes) return {};
    if (size == difference.sizes) leaders[difference.sizes++] = i;
    difference.places |= static_cast<std::uint64_t>(size + 1) << (2 * i);
  }
  // A view of a growing tensor, such as its last row, changes only in its strides.
  if (difference.sizes == 0 && a.hash != b.hash) difference.sizes = 1;
  return difference;
}

SeriesWatch::Place SeriesWatch::observe(const Signature& signature, std::uint64_t hash) {
  Sighting sighting{.hash = hash};
  std::uint64_t family = mix(0, signature.definition.get());
  for (const ops::Layout& layout : signature.inputs()) {
    family = mix(family, layout.dtype, layout.shape.size());
    for (const std::int64_t extent : layout.shape)
      sighting.extents[sighting.count++ % kComparedExtents] += static_cast<std::uint32_t>(extent);
  }
  sighting.count = std::min(sighting.count, kComparedExtents);

  std::size_t relatives = 0;
  int fewest_sizes = kChangingSizes + 1;
  std::vector<Difference> neighbours;
  neighbours.reserve(kShapesForEachNeighbour);
  for (std::size_t age = 1; age <= kRemembered; ++age) {
    if (families_[(next_ - age) % kRemembered] != family) continue;
    const Sighting& other = sightings_[(next_ - age) % kRemembered];
    if (relatives++ == 0) sighting.strays = other.strays;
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
  if (!sighting.strays) sighting.strays = std::make_shared<Strays>();
  families_[next_ % kRemembered] = family;
  sightings_[next_++ % kRemembered] = sighting;
  if (std::ranges::any_of(neighbours, makes_a_run)) return {sighting.series, true};
  if (++sighting.strays->count > kMostStrays) return {{sighting.strays, &sighting.strays->series}, true};
  return {sighting.series};
}

}  // namespace shapejit::runtime
