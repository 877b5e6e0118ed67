#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "graph/inference.hpp"

// Which of a model's values are worked out once, and in what form they are kept.
namespace shapejit::model {

struct AsItIs {
  bool operator==(const AsItIs&) const = default;
};
struct AsFactor {
  std::int64_t sum_dim;
  bool operator==(const AsFactor&) const = default;
};
struct AsFilters {
  std::int64_t groups;
  bool operator==(const AsFilters&) const = default;
};
using Keeping = std::variant<AsItIs, AsFactor, AsFilters>;

enum class InputKind : std::uint8_t { kFree, kWeight, kQuantizedWeight };

struct Constants {
  struct Kept {
    int node;
    Keeping keeping;
  };

  std::vector<Kept> kept;    // in the order of the nodes
  std::vector<bool> is_run;  // for each node: whether every call computes it
  // Places in `kept`. Values that share work or weights are made together, so that nothing is done twice.
  // Large ones come first, while there is most room for the second copy that packing needs.
  std::vector<std::vector<std::size_t>> batches;
};

// `typed` is `graph` for an example. What follows from a size is never constant.
Constants find_constants(const graph::Graph& graph, const graph::TypedGraph& typed,
                         std::span<const InputKind> inputs);

}  // namespace shapejit::model
