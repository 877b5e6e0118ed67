// Where vectors run along the channels of a convolution, the temporaries around it get their channels side by
// side too. Only those whose layout decides the order of no sum are changed.
#include <algorithm>
#include <optional>
#include <vector>

#include "graph/rewrite/rewrite.hpp"
#include "ops/window.hpp"

namespace shapejit::graph {
namespace {

constexpr std::int64_t kFewestChannels = 16;

const ops::Contraction* windowed_parts_of(const TypedNode& node) {
  return node.product() != nullptr && node.product()->parts.channel_dim ? &node.product()->parts : nullptr;
}

// A convolution with one tap is a plain matmul, unless its filters are packed.
bool has_one_order(const TypedNode& node, const Request& request) {
  const ops::Contraction* parts = windowed_parts_of(node);
  if (parts == nullptr) return false;
  if (!parts->windows.empty()) return true;
  const auto packed = std::ranges::find(request.packed, node.product()->factors[1].node, &PackedInput::input);
  return packed != request.packed.end() && packed->format.holds_filters && parts->groups == 1 &&
         node.product()->factors[1].map == parts->factor_maps[1];
}

bool is_elementwise(const TypedNode& node) {
  return node.as<work::Pointwise>() != nullptr || node.as<ops::Join>() != nullptr;
}

// Those that a view reads, or that a sum's order follows, even through pointwise work.
std::vector<bool> find_fixed_layouts(const TypedGraph& graph, const Request& request) {
  std::vector<bool> is_fixed(graph.size());
  for (int id = graph.size() - 1; id >= 0; --id) {
    const TypedNode& node = graph[id];
    const bool has_any_layout = is_elementwise(node) || has_one_order(node, request);
    for (const Operand& operand : node.operands)
      is_fixed[operand.node] = is_fixed[operand.node] || is_fixed[id] || !has_any_layout;
    if (node.product() == nullptr || has_any_layout) continue;
    for (const Operand& factor : node.product()->factors) is_fixed[factor.node] = true;
  }
  return is_fixed;
}

// Its input has its channels side by side, or its filters have, as packed ones do.
bool runs_along_channels(const ops::Call& call, const ops::Contraction& parts) {
  const auto has_side_by_side = [&](std::size_t argument, std::size_t dim, std::int64_t groups) {
    return call.layout(argument).strides[dim] == 1 && call.shape(argument)[dim] / groups >= kFewestChannels;
  };
  return has_side_by_side(parts.factors[0], parts.channel_dim.value(), 1) ||
         (!parts.fold && has_side_by_side(parts.factors[1], 0, parts.groups));
}

}  // namespace

void put_channels_last(TypedGraph& graph, const Request& request) {
  if (!graph.has_any([&](int id) { return windowed_parts_of(graph[id]) != nullptr; })) return;
  const std::vector<bool> is_fixed = find_fixed_layouts(graph, request);
  std::vector<std::optional<std::size_t>> channels(graph.size());  // of the nodes that are changed
  for (int id = 0; id < graph.size(); ++id) {
    if (is_fixed[id]) continue;
    if (const ops::Contraction* parts = windowed_parts_of(graph[id])) {
      if (runs_along_channels(graph.call(id), *parts)) channels[id] = parts->channel_dim;
    } else if (is_elementwise(graph[id])) {
      for (const Operand& operand : graph[id].operands) {
        if (channels[operand.node] && graph.shape(operand.node).size() == graph.shape(id).size())
          channels[id] = channels[operand.node];
      }
    }
    if (const std::optional<std::size_t> dim = channels[id])
      graph.set_strides(id, ops::channels_last_strides(graph.shape(id), *dim));
  }
}

}  // namespace shapejit::graph
