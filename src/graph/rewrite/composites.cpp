// Replaces each operator that is made of others, such as einsum, by those that suit its shapes.
#include <utility>

#include "graph/blame.hpp"
#include "graph/rewrite/rewrite.hpp"
#include "ops/composite.hpp"

namespace shapejit::graph {
namespace {

ops::Composer::ArgumentSet arguments_in_memory(const TypedGraph& graph, int id) {
  ops::Composer::ArgumentSet in_memory;
  for (std::size_t i = 0; const ops::Argument& argument : graph.graph().nodes()[id].arguments) {
    const auto* ref = std::get_if<ops::Ref>(&argument);
    in_memory[i++] = ref != nullptr && graph.is_input(graph[ref->node].owner);
  }
  return in_memory;
}

}  // namespace

std::vector<std::string> expand_composites(TypedGraph& graph) {
  std::vector<std::string> notes;
  if (!graph.has_any([&](int id) { return graph[id].as<work::Composite>() != nullptr; })) return notes;
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    const ops::CompositeRow* const row = node.op->composite();
    if (row == nullptr) return builder.add(std::move(node));
    const auto add = [&](ops::Binding part) { return builder.add({part.op, std::move(part.arguments)}); };
    try {
      return row->expand(graph.call(id), graph.layout(id),
                         {add, node.arguments, notes, arguments_in_memory(graph, id)});
    } catch (const Error& error) {
      blame(graph.graph(), id, error);
    }
  });
  return notes;
}

}  // namespace shapejit::graph
