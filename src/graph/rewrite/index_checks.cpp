// Finds the indices that a call must check. Kernels cannot refuse one.
#include <array>
#include <utility>

#include "graph/rewrite/index_ranges.hpp"
#include "graph/rewrite/rewrite.hpp"
#include "ops/promotion.hpp"

namespace shapejit::graph {
namespace {

// Whether each of a node's values is one of its first argument's, and none of those is left out.
bool only_passes_on(const TypedGraph& graph, int id) {
  if (graph[id].as<work::View>() != nullptr)
    return graph[id].is(work::View::kRearrangement) || graph.op(id).view()->is_reshape;
  const std::string_view name = graph.operator_name(id);
  if (graph.is_input(id) || (name != "to" && name != "clone" && name != "contiguous")) return false;
  const ops::Call call = graph.call(id);
  return std::holds_alternative<ops::Ref>(call[0]) && ops::is_integer(call.dtype(0)) &&
         ops::holds_all_of(graph.layout(id).dtype, call.dtype(0));
}

IndexCheck describe_check(const ops::Call& call, const ops::Indexing& indexing,
                          const ops::Indexing::Index& index) {
  const std::int64_t lowest = indexing.lowest(index);
  return {.lowest = lowest,
          .end = index.extent,
          .argument = fmt::format("{}: {}", call.schema().name, ops::name_of(call, index)),
          .range = fmt::format("{} is {}; an index of its dimension {} must be from {} to {}", call.name(0),
                               call.layout(0), index.dim, lowest, index.extent - 1)};
}

}  // namespace

std::optional<int> find_in_inputs(const TypedGraph& graph, int id, const Request& request) {
  while (only_passes_on(graph, id)) id = graph.self_of(id);
  const int owner = graph[id].owner;
  const bool is_plain =
      graph.is_input(owner) && std::ranges::count(request.packed, owner, &PackedInput::input) == 0;
  return is_plain ? std::optional(id) : std::nullopt;
}

std::vector<IndexCheck> find_index_checks(TypedGraph& graph, const Request& request) {
  std::vector<IndexCheck> checks;
  std::vector<std::pair<int, std::size_t>> computed;  // a node, and one of its indices
  for (int id = 0; id < graph.size(); ++id) {
    const ops::Indexing* indexing = graph[id].indexing();
    for (std::size_t i = 0; indexing != nullptr && i < indexing->indices.size(); ++i) {
      const ops::Indexing::Index& index = indexing->indices[i];
      const int node = index.tensor.node;
      if (indexing->is_trusted || index.extent == 0 || graph.elements(node) == 0 ||
          ir::Range{indexing->lowest(index), index.extent - 1}.holds(range_of_indices(graph, node)))
        continue;
      IndexCheck check = describe_check(graph.call(id), *indexing, index);
      if (const std::optional<int> input = find_in_inputs(graph, node, request)) {
        check.indices = graph.layout(*input);
        for (std::size_t dim = 0; dim < check.indices.shape.size(); ++dim) {
          if (check.indices.strides[dim] == 0) check.indices.shape[dim] = 1;
        }
        check.buffer = graph[*input].owner;
        check.offset = graph[*input].offset;
      } else {
        check.indices = graph.layout(node);
        check.buffer = request.first_temporary() + 2 * static_cast<int>(computed.size());
        check.is_computed = true;
        computed.emplace_back(id, i);
      }
      checks.push_back(std::move(check));
    }
  }
  if (computed.empty()) return checks;

  std::vector<ops::Argument> extremes;
  auto next = computed.begin();
  const auto add_extremes = [&](GraphBuilder& builder, Node node, int id) {
    for (; next != computed.end() && next->first == id; ++next) {
      const std::size_t argument = graph[id].indexing()->indices[next->second].argument;
      const std::array<ops::Argument, 1> index{refs_in(node.arguments[argument])[next->second]};
      for (const char* name : {"amax", "amin"})
        extremes.emplace_back(
            builder.apply("to", std::array<ops::Argument, 2>{builder.apply(name, index), DType::kI64}));
    }
    return builder.add(std::move(node));
  };
  graph.rebuild(add_extremes, extremes);
  return checks;
}

}  // namespace shapejit::graph
