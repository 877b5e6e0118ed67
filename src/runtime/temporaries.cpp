#include "runtime/temporaries.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "kernels/operand.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit::runtime {
namespace {

// In stages. A temporary that no stage touches has an empty one.
struct Lifetime {
  std::size_t first = SIZE_MAX;
  std::size_t last = 0;
};

std::vector<Lifetime> lifetimes_of(const graph::Schedule& schedule, std::size_t operands) {
  std::vector<Lifetime> lives(operands + schedule.temporaries.size());
  for (std::size_t index = 0; const graph::Stage& stage : schedule.stages) {
    const auto touch = [&](const graph::Access& access) {
      lives[access.buffer] = {std::min(lives[access.buffer].first, index), index};
    };
    std::ranges::for_each(stage.reads, touch);
    std::ranges::for_each(stage.writes, touch);
    ++index;
  }
  lives.erase(lives.begin(), lives.begin() + static_cast<std::ptrdiff_t>(operands));
  return lives;
}

}  // namespace

// In the order in which they are first written, each takes the lowest gap that holds it.
TemporaryPlaces place_temporaries(const graph::Schedule& schedule, std::size_t operands) {
  const std::vector<Lifetime> lives = lifetimes_of(schedule, operands);
  std::vector<std::size_t> order(lives.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(lives[i].first, i); });

  struct Tenant {
    std::size_t end;
    std::size_t last_stage;
  };
  std::map<std::size_t, Tenant> tenants;  // by offset
  TemporaryPlaces places{std::vector<std::size_t>(lives.size())};
  for (const std::size_t i : order) {
    if (lives[i].first > lives[i].last) break;
    std::erase_if(tenants, [&](const auto& entry) { return entry.second.last_stage < lives[i].first; });
    const auto size = static_cast<std::size_t>(
        kernels::round_up(span_of(schedule.temporaries[i]).size(), kernels::kLineBytes));
    std::size_t& offset = places.offsets[i];
    for (auto next = tenants.begin(); next != tenants.end() && next->first < offset + size; ++next)
      offset = next->second.end;
    tenants.emplace(offset, Tenant{offset + size, lives[i].last});
    places.bytes = std::max(places.bytes, offset + size);
  }
  return places;
}

}  // namespace shapejit::runtime
