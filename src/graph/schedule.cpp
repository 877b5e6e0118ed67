#include "graph/schedule.hpp"

#include "graph/blame.hpp"
#include "graph/fusion/groups.hpp"
#include "graph/fusion/lowering.hpp"
#include "graph/inference.hpp"
#include "graph/rewrite/rewrite.hpp"
#include "ops/promotion.hpp"

namespace shapejit::graph {
namespace {

void check_outputs(const TypedGraph& graph, std::span<const ops::Layout> outputs) {
  const auto results = graph.graph().outputs();
  if (outputs.size() != results.size()) {
    throw Error(fmt::format("the function has {} results, but the call has {} outputs", results.size(),
                            outputs.size()));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const int node = results[i].node;
    const ops::Layout& result = graph.layout(node);
    const bool same_shape = outputs[i].shape == result.shape;
    if (same_shape && ops::can_cast(result.dtype, outputs[i].dtype)) continue;
    const char* const reason = same_shape ? "only to() turns a float into an integer, or a number into a bool"
                                          : "an output must have its result's shape";
    blame(graph.graph(), node,
          Error(fmt::format("{}: output {} is {} and the result is {}; {}", graph.operator_name(node), i,
                            outputs[i], result, reason)));
  }
}

}  // namespace

std::vector<ops::Layout> infer(const Graph& graph, std::span<const ops::Layout> inputs) {
  const TypedGraph typed(graph, inputs);
  std::vector<ops::Layout> results;
  results.reserve(graph.outputs().size());
  for (const ops::Ref output : graph.outputs()) {
    ops::Layout& result = results.emplace_back(typed.layout(output.node));
    if (!typed.is_input(output.node) && typed[output.node].as<work::View>() == nullptr) continue;
    const Dims order =
        ops::IndexMap::identity(result.shape).strides_along(result.strides, result.shape.size());
    result.strides = ops::dense_strides_like(result.shape, {&order, 1});
  }
  return results;
}

Schedule schedule(const Graph& graph, const Request& request) {
  TypedGraph typed(graph, request.inputs);
  check_outputs(typed, request.outputs);
  NumberChecks number_checks = number_checks_of(typed);  // while the nodes have the caller's numbers
  std::vector<std::string> notes = expand_composites(typed);
  std::vector<IndexCheck> index_checks = find_index_checks(typed, request);
  for (const auto rewrite : kRewrites) rewrite(typed, request);
  Schedule result = lower_groups(typed, group_nodes(typed, request), request);
  result.number_checks = std::move(number_checks);
  result.index_checks = std::move(index_checks);
  result.notes = std::move(notes);
  return result;
}

}  // namespace shapejit::graph
