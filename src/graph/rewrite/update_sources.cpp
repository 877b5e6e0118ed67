// An update in place cannot read what it is writing over, as x[0] = x[-1] would. Storing its few new values
// first saves a protective copy of all the rest.
#include <map>
#include <utility>

#include "graph/rewrite/rewrite.hpp"
#include "ops/composite.hpp"

namespace shapejit::graph {
namespace {

// The node in whose memory an update in place would write.
int first_base_of(const TypedGraph& graph, int id) {
  while (graph[id].as<work::Update>() != nullptr || graph[id].as<work::View>() != nullptr)
    id = graph.self_of(id);
  return id;
}

std::vector<bool> find_dependents(const Graph& graph, int source) {
  std::vector<bool> depends(graph.nodes().size());
  depends[source] = true;
  for (std::size_t id = source + 1; id < depends.size(); ++id) {
    for (const ops::Argument& argument : graph.nodes()[id].arguments) {
      for (const ops::Ref ref : refs_in(argument)) depends[id] = depends[id] || depends[ref.node];
    }
  }
  return depends;
}

}  // namespace

void store_sources_of_updates(TypedGraph& graph, const Request& /*request*/) {
  std::map<int, std::vector<bool>> dependents;  // of each base
  const auto reads_its_base = [&](int id) {
    const auto* update = graph[id].as<work::Update>();
    if (update == nullptr) return false;
    const ops::Argument& source = graph.graph().nodes()[id].arguments[update->write.source];
    if (!ops::is_tensor(source)) return false;
    const int node = std::get<ops::Ref>(source).node;
    if (2 * graph.elements(node) > graph.elements(id)) return false;
    const int base = first_base_of(graph, id);
    if (!dependents.contains(base)) dependents[base] = find_dependents(graph.graph(), base);
    return static_cast<bool>(dependents[base][node]);
  };
  if (!graph.has_any(reads_its_base)) return;
  graph.rebuild([&](GraphBuilder& builder, Node node, int id) {
    if (reads_its_base(id)) {
      ops::Argument& source = node.arguments[graph[id].as<work::Update>()->write.source];
      source = builder.add({&ops::snapshot_operator(), {source}});
    }
    return builder.add(std::move(node));
  });
}

}  // namespace shapejit::graph
