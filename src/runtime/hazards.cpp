#include "runtime/hazards.hpp"

#include <algorithm>

namespace shapejit::runtime {
namespace {

bool walk_alike(std::span<const std::int64_t> extents, const graph::Access& a, const graph::Access& b) {
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] != 1 && a.strides[i] != b.strides[i]) return false;
  }
  return a.offset == b.offset && size_of(a.dtype) == size_of(b.dtype);
}

}  // namespace

Hazards::Hazards(const graph::Schedule& schedule, std::size_t inputs, std::size_t outputs)
    : inputs_(inputs), table_(inputs * outputs, Hazard::kNone) {
  const auto raise = [&](const graph::Access& read, const graph::Access& write, Hazard hazard) {
    const auto input = static_cast<std::size_t>(read.buffer);
    const auto output = static_cast<std::size_t>(write.buffer) - inputs;
    if (input >= inputs || output >= outputs) return;  // a temporary
    Hazard& entry = table_[(output * inputs) + input];
    entry = std::max(entry, hazard);
  };

  std::vector<const graph::Access*> written;  // outputs of the call, by earlier stages
  for (const graph::Stage& stage : schedule.stages) {
    for (const graph::Access* write : written) {
      for (const graph::Access& read : stage.reads) raise(read, *write, Hazard::kAlways);
    }
    for (const graph::Access& write : stage.writes) {
      if (static_cast<std::size_t>(write.buffer) >= inputs + outputs) continue;
      written.push_back(&write);
      for (const graph::Access& read : stage.reads) {
        raise(read, write,
              read.is_pointwise && walk_alike(stage.extents, read, write) ? Hazard::kUnlessInPlace
                                                                          : Hazard::kAlways);
      }
    }
  }
}

}  // namespace shapejit::runtime
