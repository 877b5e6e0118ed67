#include "graph/blame.hpp"

#include <vector>

#include "ir/formatting.hpp"
#include "ops/operator.hpp"

namespace shapejit::graph {
namespace {

constexpr std::size_t kMostNamedInputs = 6;

std::vector<std::string> inputs_behind(const Graph& graph, const ops::Argument& argument) {
  const std::vector<bool> is_needed = needed_for(refs_in(argument), graph.nodes());
  std::vector<std::string> names;
  for (std::size_t id = 0; id < graph.inputs().size(); ++id) {
    if (is_needed[id]) names.push_back(fmt::format("'{}'", graph.inputs()[id].name));
  }
  return names;
}

// "is input 'w'", or "is the result of relu, from inputs 'x', 'w'".
std::string origin_of(const Graph& graph, const ops::Argument& argument) {
  std::vector<std::string> names = inputs_behind(graph, argument);
  const auto* ref = std::get_if<ops::Ref>(&argument);
  const ops::Operator* const op = ref != nullptr ? graph.nodes()[ref->node].op : nullptr;
  if (ref != nullptr && op == nullptr) return "is input " + names.front();

  const std::string what = op != nullptr ? fmt::format("is the result of {}", op->schema.name) : "is a list";
  if (names.size() > kMostNamedInputs) {
    names[kMostNamedInputs - 1] = fmt::format("and {} more", names.size() - kMostNamedInputs + 1);
    names.resize(kMostNamedInputs);
  }
  if (names.empty()) return what + ", from constants";
  return fmt::format("{}, from input{} {}", what, names.size() > 1 ? "s" : "", fmt::join(names, ", "));
}

}  // namespace

void blame(const Graph& graph, int node, const Error& error) {
  const Node& culprit = graph.nodes()[node];
  const bool is_index_error = dynamic_cast<const IndexError*>(&error) != nullptr;
  std::string message = error.what();
  if (graph.nodes().size() <= graph.inputs().size() + 1 || culprit.op == nullptr) {
    if (is_index_error) throw IndexError(message);
    throw Error(message);
  }
  for (std::size_t i = 0; const ops::Argument& argument : culprit.arguments) {
    const std::string_view name = culprit.op->schema.parameters[i++].name;
    if (!refs_in(argument).empty()) message += fmt::format("\n  {} {}", name, origin_of(graph, argument));
  }
  throw OperatorError(message, node, is_index_error);
}

}  // namespace shapejit::graph
