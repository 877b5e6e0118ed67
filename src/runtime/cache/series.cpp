#include "runtime/cache/series.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/hash.hpp"

namespace shapejit::runtime {
namespace {

// Fewer are as likely to be the layers of one model, each of which deserves an exact kernel at once.
constexpr int kNeighboursInAStorm = 4;
// A batch and a length.
constexpr std::size_t kChangingSizes = 2;

}  // namespace

// One size may stand in many places, where it changes alike.
std::int64_t StormWatch::Sighting::change_from(const Sighting& other) const {
  if (family != other.family) return 0;
  std::array<std::pair<std::uint32_t, std::uint32_t>, kChangingSizes> changes{};
  std::size_t count = 0;
  for (std::size_t i = 0; i < kComparedExtents; ++i) {
    const std::pair change(other.extents[i], extents[i]);
    if (change.first == change.second || std::ranges::count(changes, change) != 0) continue;
    if (count == kChangingSizes) return 0;
    changes[count++] = change;
  }
  return count > 0 ? changes[count - 1].second : 0;
}

std::int64_t StormWatch::observe(const Signature& signature) {
  Sighting sighting{.family = std::bit_cast<std::uintptr_t>(signature.definition.get())};
  std::size_t count = 0;
  for (const ops::Layout& layout : signature.inputs()) {
    sighting.family = mix(sighting.family, layout.dtype, layout.shape.size());
    for (const std::int64_t extent : layout.shape) {
      if (count < kComparedExtents) sighting.extents[count++] = static_cast<std::uint32_t>(extent);
    }
  }
  int neighbours = 0;
  std::int64_t changing = 0;
  for (std::size_t age = 1; age <= kRemembered && neighbours < kNeighboursInAStorm; ++age) {
    const std::int64_t change = sighting.change_from(sightings_[(next_ - age) % kRemembered]);
    if (change != 0 && neighbours++ == 0) changing = change;
  }
  sightings_[next_++ % kRemembered] = sighting;
  return neighbours == kNeighboursInAStorm ? changing : 0;
}

}  // namespace shapejit::runtime
