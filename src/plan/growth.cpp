#include "plan/growth.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "ops/operator.hpp"

namespace shapejit::plan {
namespace {

// Every other dimension must lie wholly inside a step of `dim`, or outside all of them. Then dimensions that
// merge at one length do so at any.
bool stretches_along(std::size_t dim, const ops::Layout& earlier, const ops::Layout& later) {
  const std::int64_t step = std::abs(earlier.strides[dim]);
  const std::int64_t from = earlier.shape[dim];
  const std::int64_t to = later.shape[dim];
  for (std::size_t i = 0; i < earlier.shape.size(); ++i) {
    const std::int64_t stride = earlier.strides[i];
    const bool stays =
        later.strides[i] == stride && (i == dim || std::abs(stride) * earlier.shape[i] <= step);
    const bool stretches = i != dim && std::abs(stride) >= step * from && stride % from == 0 &&
                           later.strides[i] % to == 0 && later.strides[i] / to == stride / from;
    if (!stays && !stretches) return false;
  }
  return step != 0;
}

}  // namespace

std::int64_t Growth::stride(int buffer, std::int64_t bytes) const {
  const std::int64_t least = least_stretched[buffer];
  return least != 0 && std::abs(bytes) >= least ? bytes / from * to : bytes;
}

std::optional<Growth> find_growth(std::span<const ops::Layout> earlier, std::span<const ops::Layout> later,
                                  std::int64_t from) {
  Growth growth{from, 0, std::vector<std::int64_t>(earlier.size())};
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    const ops::Layout& before = earlier[i];
    const ops::Layout& now = later[i];
    if (before.dtype != now.dtype || before.shape.size() != now.shape.size()) return std::nullopt;
    std::optional<std::size_t> grown;
    for (std::size_t dim = 0; dim < before.shape.size(); ++dim) {
      if (before.shape[dim] == from) grown = dim;
      if (grown && growth.to == 0) growth.to = now.shape[dim];
      if (now.shape[dim] != (grown == dim ? growth.to : before.shape[dim])) return std::nullopt;
      // Extents of 0 and 1 follow rules of their own.
      if (grown && growth.to < 2) return std::nullopt;
    }
    if (before.strides == now.strides) continue;
    if (!grown || !stretches_along(*grown, before, now)) return std::nullopt;
    growth.least_stretched[i] = std::abs(before.strides[*grown]) * from * size_of(before.dtype);
  }
  return growth;
}

bool takes_any_extent(const graph::Graph& graph) {
  static constexpr std::array<std::string_view, 6> kOthers{"softmax",   "mT",      "t",
                                                           "transpose", "permute", "unsqueeze"};
  return std::ranges::all_of(graph.nodes(), [](const graph::Node& node) {
    return node.op == nullptr || node.op->pointwise() != nullptr || node.op->matmul() != nullptr ||
           std::ranges::count(kOthers, node.op->schema.name) > 0;
  });
}

}  // namespace shapejit::plan
