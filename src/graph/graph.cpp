#include "graph/graph.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/formatting.hpp"
#include "ir/hash.hpp"
#include "ops/attention.hpp"
#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

void require_at_most(std::size_t count, std::size_t limit, const char* what) {
  if (count > limit) throw Error(fmt::format("a function has at most {} {}", limit, what));
}

std::uint64_t hash_of(const Node& node) {
  std::uint64_t hash = mix(node.result, node.op);
  const auto add = [&hash](auto word) { hash = mix(hash, word); };
  for (const ops::Argument& argument : node.arguments) {
    if (const auto* ref = std::get_if<ops::Ref>(&argument)) add(ref->node);
    if (const auto* number = std::get_if<Scalar>(&argument)) add(number->to<double>());
    if (const auto* list = std::get_if<ops::IntList>(&argument)) std::ranges::for_each(*list, add);
    if (const auto* size = std::get_if<ops::Size>(&argument)) add(hash_text(size->text()));
    if (const auto* sizes = std::get_if<ops::SizeList>(&argument))
      std::ranges::for_each(*sizes, add, [](const ops::Size& size) { return hash_text(size.text()); });
    if (const auto* refs = ops::tensors_in(argument)) std::ranges::for_each(*refs, add, &ops::Ref::node);
  }
  return hash;
}

template <typename AnyNode, typename Visit>
void for_each_ref(AnyNode& node, Visit visit) {
  for (auto& argument : node.arguments) std::ranges::for_each(refs_in(argument), visit);
}

void remove_unused_operators(std::vector<Node>& nodes, std::vector<ops::Ref>& outputs,
                             std::vector<int>* old_ids) {
  const std::vector<bool> used = needed_for(outputs, nodes);
  std::vector<std::int32_t> new_ids(nodes.size());
  const auto renumber = [&](ops::Ref& ref) { ref.node = new_ids[ref.node]; };
  std::int32_t kept = 0;
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    if (!used[id] && nodes[id].op != nullptr) continue;
    for_each_ref(nodes[id], renumber);
    if (std::cmp_less(kept, id)) nodes[kept] = std::move(nodes[id]);
    new_ids[id] = kept++;
    if (old_ids != nullptr) old_ids->push_back(static_cast<int>(id));
  }
  nodes.resize(kept);
  std::ranges::for_each(outputs, renumber);
}

std::vector<int> find_matmul_scales(const Graph& graph) {
  std::set<int> scales;
  for (const Node& node : graph.nodes()) {
    if (node.op == nullptr || node.op->matmul() == nullptr || ops::is_attention(*node.op)) continue;
    for (const ops::Argument& argument : node.arguments) {
      const auto* ref = std::get_if<ops::Ref>(&argument);
      if (ref != nullptr && ref->is_scalar && ref->node < std::ssize(graph.inputs()))
        scales.insert(ref->node);
    }
  }
  return {scales.begin(), scales.end()};
}

ops::Argument substitute(ops::Argument argument, std::span<const ops::Argument> values) {
  if (const auto* ref = std::get_if<ops::Ref>(&argument)) return values[ref->node];
  if (auto* tensors = ops::tensors_in(argument)) {
    for (ops::Ref& tensor : *tensors) {
      if (!ops::is_tensor(values[tensor.node])) throw Error("a list of tensors cannot hold a number");
      tensor = std::get<ops::Ref>(values[tensor.node]);
    }
  }
  return argument;
}

}  // namespace

std::vector<bool> needed_for(std::span<const ops::Ref> results, std::span<const Node> nodes) {
  std::vector<bool> is_needed(nodes.size());
  const auto need = [&](ops::Ref ref) { is_needed[ref.node] = true; };
  std::ranges::for_each(results, need);
  for (std::size_t id = nodes.size(); id-- > 0;) {
    if (is_needed[id]) for_each_ref(nodes[id], need);
  }
  return is_needed;
}

Graph Graph::in_dialect(ops::Dialect dialect) const {
  Graph graph = *this;
  graph.dialect_ = dialect;
  return graph;
}

Graph Graph::rebuilt(const Replacement& replace, const std::vector<ops::Argument>& further_outputs) const {
  GraphBuilder builder(*this, inputs_.size());
  std::vector<ops::Ref> refs;
  for (const Input& input : inputs_)
    refs.push_back({static_cast<std::int32_t>(refs.size()), input.is_scalar});
  for (auto id = static_cast<int>(inputs_.size()); id < std::ssize(nodes_); ++id) {
    Node node = nodes_[id];
    for_each_ref(node, [&](ops::Ref& ref) { ref = refs[ref.node]; });
    refs.push_back(replace(builder, std::move(node), id));
  }
  std::vector<ops::Argument> outputs;
  for (const ops::Ref output : outputs_) outputs.emplace_back(refs[output.node]);
  outputs.insert(outputs.end(), further_outputs.begin(), further_outputs.end());
  return std::move(builder).finish_rewritten(outputs).in_dialect(dialect_);
}

GraphBuilder::GraphBuilder(const Graph& graph, std::size_t inputs) {
  const std::span kept = graph.inputs().first(inputs);
  graph_.inputs_.assign(kept.begin(), kept.end());
  graph_.nodes_.resize(inputs);
  graph_.size_names_ = graph.size_names_;
  graph_.conditions_ = graph.conditions_;
}

void GraphBuilder::require_free_name(std::string_view name) const {
  if (std::ranges::count(graph_.inputs_, name, &Input::name) + std::ranges::count(size_names(), name) > 0)
    throw Error(fmt::format("two inputs{} are named '{}'", size_names().empty() ? "" : " or sizes", name));
}

ops::Ref GraphBuilder::input(std::string name, bool is_scalar, std::optional<Declaration> declared) {
  std::vector<Input>& inputs = graph_.inputs_;
  if (graph_.nodes_.size() > inputs.size()) throw Error("inputs come before any operator");
  require_at_most(inputs.size() + 1, kMaxInputs, "inputs");
  require_free_name(name);
  inputs.push_back({std::move(name), is_scalar, std::move(declared)});
  graph_.nodes_.emplace_back();
  return {static_cast<std::int32_t>(inputs.size() - 1), is_scalar};
}

ops::Ref GraphBuilder::apply(std::string_view name, std::span<const ops::Argument> positional,
                             std::span<const ops::KeywordArgument> keywords) {
  auto [op, arguments] = ops::bind(name, positional, keywords);
  return add({op, std::move(arguments)});
}

ops::Argument GraphBuilder::call(std::string_view name, std::span<const ops::Argument> positional,
                                 std::span<const ops::KeywordArgument> keywords) {
  auto [op, arguments] = ops::bind(name, positional, keywords);
  if (op->schema.results.size() == 1) return add({op, std::move(arguments)});
  ops::RefList results;
  for (int i = 0; i < std::ssize(op->schema.results); ++i) results.push_back(add({op, arguments, i}));
  return results;
}

ops::Ref GraphBuilder::add(Node node) {
  const bool is_scalar = ops::gives_scalar(*node.op, node.arguments);
  const std::uint64_t hash = hash_of(node);
  std::vector<Node>& nodes = graph_.nodes_;
  for (auto [same, end] = nodes_by_hash_.equal_range(hash); same != end; ++same) {
    if (nodes[same->second] == node) return {same->second, is_scalar};
  }
  require_at_most(nodes.size() - graph_.inputs_.size() + 1, kMaxOperators, "operators");
  const auto id = static_cast<std::int32_t>(nodes.size());
  nodes.push_back(std::move(node));
  nodes_by_hash_.emplace(hash, id);
  return {id, is_scalar};
}

ops::Ref GraphBuilder::repeat(const Node& node, std::span<const ops::Argument> values) {
  std::vector<ops::KeywordArgument> named(node.arguments.size());
  for (std::size_t i = 0; i < named.size(); ++i) {
    named[i].name = node.op->schema.parameters[i].name;
    named[i].value = substitute(node.arguments[i], values);
  }
  auto [op, arguments] = ops::bind(node.op->schema.name, {}, named);
  return add({op, std::move(arguments), node.result});
}

Graph GraphBuilder::finish(std::span<const ops::Argument> outputs, std::vector<int>* kept) && {
  if (outputs.empty()) throw Error("a function has at least one result");
  require_at_most(outputs.size(), kMaxOutputs, "results");
  return std::move(*this).finish_rewritten(outputs, kept);
}

Graph GraphBuilder::finish_rewritten(std::span<const ops::Argument> outputs, std::vector<int>* kept) && {
  std::vector<ops::Ref> refs;
  for (const ops::Argument& output : outputs) {
    if (!ops::is_tensor(output) && !ops::is_number(output)) {
      throw Error(fmt::format("a result is {}; it must be a tensor or a number", ops::to_string(output)));
    }
    const auto* ref = std::get_if<ops::Ref>(&output);
    refs.push_back(ref != nullptr ? *ref : apply("clone", {&output, 1}));
  }
  graph_.outputs_ = std::move(refs);
  remove_unused_operators(graph_.nodes_, graph_.outputs_, kept);
  graph_.matmul_scales_ = find_matmul_scales(graph_);
  return std::move(graph_);
}

}  // namespace shapejit::graph
