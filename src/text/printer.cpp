#include "text/printer.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/formatting.hpp"
#include "ops/operator.hpp"
#include "ops/small_vector.hpp"

namespace shapejit::text {
namespace {

bool is_named(const ops::Parameter& parameter) { return parameter.keyword_only || parameter.default_value; }

// Whether a default is what tells the node's overload from another, as `unbiased` does for var.
bool needs_its_defaults(const graph::Node& node) {
  const ops::Schema& schema = node.op->schema;
  if (std::ranges::none_of(schema.parameters, is_named) || ops::overloads_of(schema.name).size() == 1)
    return false;
  ops::SmallVector<ops::Argument, 4> positional;
  ops::SmallVector<ops::KeywordArgument, 4> keywords;
  for (std::size_t i = 0; i < node.arguments.size(); ++i) {
    const ops::Parameter& parameter = schema.parameters[i];
    if (!is_named(parameter)) {
      positional.push_back(node.arguments[i]);
    } else if (parameter.default_value != node.arguments[i]) {
      keywords.push_back({parameter.name, node.arguments[i]});
    }
  }
  return ops::bind(schema.name, positional, keywords).op != node.op;
}

// The name of each node. Intermediate results are t0, t1 and so on, with underscores if such a name is taken.
std::vector<std::string> node_names(const graph::Graph& graph) {
  std::string prefix = "t";
  const auto clashes = [&](const std::string& name) {
    return name.size() > prefix.size() && name.starts_with(prefix) &&
           name.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
  };
  while (std::ranges::any_of(graph.inputs(), clashes, &graph::Input::name) ||
         std::ranges::any_of(graph.size_names(), clashes))
    prefix += '_';
  std::vector<std::string> names(graph.nodes().size());
  for (std::size_t i = 0, inputs = graph.inputs().size(); i < names.size(); ++i)
    names[i] = i < inputs ? graph.inputs()[i].name : prefix + fmt::to_string(i - inputs);
  return names;
}

void append_names(std::string& text, std::span<const ops::Ref> refs, std::span<const std::string> names) {
  for (const char* separator = ""; const ops::Ref ref : refs)
    text.append(std::exchange(separator, ", ")).append(names[ref.node]);
}

void append_indices(std::string& text, const ops::OptionalRefList& indices,
                    std::span<const std::string> names) {
  std::vector<std::string_view> items(indices.length, "None");
  for (std::size_t i = 0; i < indices.tensors.size(); ++i)
    items[indices.places[i]] = names[indices.tensors[i].node];
  text += fmt::format("[{}]", fmt::join(items, ", "));
}

void append_call(std::string& text, const graph::Node& node, std::span<const std::string> names) {
  text.append(node.op->schema.name).append("(");
  const bool omits_defaults = !needs_its_defaults(node);
  for (std::size_t i = 0; i < node.arguments.size(); ++i) {
    const ops::Parameter& parameter = node.op->schema.parameters[i];
    if (omits_defaults && parameter.default_value == node.arguments[i]) continue;
    if (i > 0) text += ", ";
    if (is_named(parameter)) text.append(parameter.name).append("=");
    if (const auto* ref = std::get_if<ops::Ref>(&node.arguments[i])) {
      text += names[ref->node];
    } else if (const auto* refs = std::get_if<ops::RefList>(&node.arguments[i])) {
      text += '[';
      append_names(text, *refs, names);
      text += ']';
    } else if (const auto* indices = std::get_if<ops::OptionalRefList>(&node.arguments[i])) {
      append_indices(text, *indices, names);
    } else {
      text += ops::to_string(node.arguments[i]);
    }
  }
  text += ')';
  if (node.op->schema.results.size() > 1) text += fmt::format("[{}]", node.result);
}

}  // namespace

std::string print(const graph::Graph& graph) {
  const std::vector<std::string> names = node_names(graph);
  std::string text = "(";
  for (const char* separator = ""; const graph::Input& input : graph.inputs())
    text.append(std::exchange(separator, ", ")).append(input.text());
  text += ") -> ";
  for (const ops::Size& condition : graph.conditions()) text += fmt::format("assert {}; ", condition.text());
  for (std::size_t node = graph.inputs().size(); node < names.size(); ++node) {
    const bool is_only_result = node + 1 == names.size() && graph.outputs().size() == 1;
    if (!is_only_result) text.append(names[node]).append(" = ");
    append_call(text, graph.nodes()[node], names);
    if (is_only_result) return text;
    text += "; ";
  }
  append_names(text, graph.outputs(), names);
  return text;
}

}  // namespace shapejit::text
