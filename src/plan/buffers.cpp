#include "plan/buffers.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "kernels/operand.hpp"
#include "ops/shapes.hpp"

namespace shapejit::plan {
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

bool may_replace(const graph::Stage& stage, const graph::Access& read, const graph::Access& write) {
  for (std::size_t i = 0; i < stage.extents.size(); ++i) {
    if (stage.extents[i] != 1 && read.strides[i] != write.strides[i]) return false;
  }
  return read.is_pointwise && read.offset == write.offset && size_of(read.dtype) == size_of(write.dtype);
}

}  // namespace

std::vector<Hazard> find_hazards(const graph::Schedule& schedule, std::size_t inputs, std::size_t outputs) {
  std::vector<Hazard> hazards(inputs * outputs, Hazard::kNone);
  const auto raise = [&](const graph::Access& read, const graph::Access& write, Hazard hazard) {
    if (std::cmp_greater_equal(read.buffer, inputs)) return;  // a temporary
    Hazard& entry = hazards[((write.buffer - inputs) * inputs) + read.buffer];
    entry = std::max(entry, hazard);
  };

  std::vector<const graph::Access*> written;  // outputs of the call, by earlier stages
  for (const graph::Stage& stage : schedule.stages) {
    for (const graph::Access* write : written) {
      for (const graph::Access& read : stage.reads) raise(read, *write, Hazard::kAlways);
    }
    for (const graph::Access& write : stage.writes) {
      if (std::cmp_greater_equal(write.buffer, inputs + outputs)) continue;
      written.push_back(&write);
      for (const graph::Access& read : stage.reads)
        raise(read, write, may_replace(stage, read, write) ? Hazard::kUnlessInPlace : Hazard::kAlways);
    }
  }
  return hazards;
}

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
    const auto size = static_cast<std::size_t>(kernels::round_up(
        ops::element_count(schedule.temporaries[i].shape) * size_of(schedule.temporaries[i].dtype),
        kernels::kLineBytes));
    std::size_t& offset = places.offsets[i];
    for (auto next = tenants.begin(); next != tenants.end() && next->first < offset + size; ++next)
      offset = next->second.end;
    tenants.emplace(offset, Tenant{offset + size, lives[i].last});
    places.bytes = std::max(places.bytes, offset + size);
  }
  return places;
}

}  // namespace shapejit::plan
