#include "graph/fusion/remnants.hpp"

#include <cstdlib>
#include <utility>

namespace shapejit::graph {

std::optional<std::vector<Remnant>> find_remnants(const TypedGraph& graph, const work::Update& update,
                                                  const Destination& whole) {
  // Of the base, and of each run of memory that is written. Less would save little, and break up the copy.
  constexpr std::int64_t kLeastFraction = 4;
  constexpr std::int64_t kLeastRunBytes = 256;
  const Dims& shape = graph.shape(update.base);
  const std::int64_t elements = graph.elements(update.base);
  const std::int64_t written = ops::element_count(update.places.space);
  std::vector<Remnant> remnants;
  if (!update.places.indices.empty()) return std::nullopt;
  if (written == elements) return remnants;
  if (!graph.is_input(graph[update.base].owner) || kLeastFraction * written < elements) return std::nullopt;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    const auto [first, end] = update.places.map.range_along(dim, update.places.space);
    const std::int64_t run_bytes = (end - first) * std::abs(whole.strides[dim]) * size_of(whole.dtype);
    if (written != elements / shape[dim] * (end - first) || run_bytes < kLeastRunBytes) continue;
    for (const auto& [start, extent] :
         {std::pair(std::int64_t{0}, first), std::pair(end, shape[dim] - end)}) {
      if (extent == 0) continue;
      remnants.push_back({shape, ops::IndexMap::stepping(shape, dim, start, extent > 1 ? 1 : 0)});
      remnants.back().extents[dim] = extent;
    }
    return remnants;
  }
  return std::nullopt;
}

}  // namespace shapejit::graph
