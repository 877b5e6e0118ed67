#include "model/binding.hpp"

#include <shapejit/packed.hpp>

#include <memory>
#include <set>
#include <string>
#include <utility>

#include "api/internal.hpp"
#include "api/weights.hpp"
#include "model/constants.hpp"

namespace shapejit::model {
namespace {

class WeightBinder {
 public:
  WeightBinder(const graph::Graph& graph, std::span<const ops::Layout> example,
               std::span<const WeightSource> weights)
      : graph_(graph),
        typed_(graph, example),
        weights_(weights),
        free_inputs_(example.size() - weights.size()) {
    std::vector kinds(free_inputs_, InputKind::kFree);
    for (const WeightSource& weight : weights)
      kinds.push_back(weight.is_quantized ? InputKind::kQuantizedWeight : InputKind::kWeight);
    constants_ = find_constants(graph, typed_, kinds);
  }

  // What is left for each call. Its inputs are the free ones, and then the kept values.
  graph::Graph remaining_graph() const {
    graph::GraphBuilder builder(graph_, free_inputs_);
    std::vector<ops::Argument> values(typed_.size());
    for (int id = 0; std::cmp_less(id, free_inputs_); ++id) values[id] = ops::Ref{id};
    std::set<std::string> names(graph_.size_names().begin(), graph_.size_names().end());
    for (const graph::Input& input : graph_.inputs()) names.insert(input.name);
    for (const Constants::Kept& kept : constants_.kept) {
      const ops::Layout& layout = typed_.layout(kept.node);
      const graph::Declaration declared{layout.dtype,
                                        ops::SizeList(layout.shape.begin(), layout.shape.end())};
      values[kept.node] = builder.input(name_of_kept(kept.node, names), false, declared);
    }
    for (int id = 0; id < typed_.size(); ++id) {
      if (constants_.is_run[id]) values[id] = builder.repeat(graph_.nodes()[id], values);
    }
    std::vector<ops::Argument> outputs;
    for (const ops::Ref output : graph_.outputs()) outputs.push_back(values[output.node]);
    return std::move(builder).finish(outputs).in_dialect(graph_.dialect());
  }

  std::vector<Input> kept_values() const {
    std::vector<Input> values(constants_.kept.size(), View());
    for (const std::vector<std::size_t>& batch : constants_.batches) {
      std::vector<ops::Ref> nodes;
      nodes.reserve(batch.size());
      for (const std::size_t i : batch) nodes.push_back({constants_.kept[i].node});
      std::vector<Input> made = values_of(nodes);
      for (auto next = made.begin(); const std::size_t i : batch)
        values[i] = kept_as(std::exchange(*next++, View()), constants_.kept[i].keeping);
    }
    return values;
  }

 private:
  std::string name_of_kept(int id, const std::set<std::string>& taken) const {
    if (typed_.is_input(id)) return graph_.inputs()[id].name;
    for (int number = id;; number += typed_.size()) {
      if (std::string name = fmt::format("folded_{}", number); !taken.contains(name)) return name;
    }
  }

  // Equal work on other weights is the same function, and so is compiled once.
  std::vector<Input> values_of(std::span<const ops::Ref> nodes) const {
    const auto read = [&](int id) { return weights_[id - free_inputs_].read(); };
    if (nodes.size() == 1 && typed_.is_input(nodes[0].node)) return {read(nodes[0].node)};
    const std::vector<bool> is_needed = graph::needed_for(nodes, graph_.nodes());
    graph::GraphBuilder builder;
    std::vector<ops::Argument> values(typed_.size());
    std::vector<Input> inputs;
    for (int id = 0; id < typed_.size(); ++id) {
      if (!is_needed[id]) continue;
      if (typed_.is_input(id)) {
        values[id] = builder.input(fmt::format("weight_{}", inputs.size()));
        inputs.push_back(read(id));
      } else {
        values[id] = builder.repeat(graph_.nodes()[id], values);
      }
    }
    std::vector<ops::Argument> results;
    std::vector<Tensor> outputs;
    for (const ops::Ref each : nodes) {
      results.push_back(values[each.node]);
      outputs.emplace_back(typed_.layout(each.node).dtype, typed_.shape(each.node));
    }
    FunctionAccess::make(std::move(builder).finish(results).in_dialect(graph_.dialect()))
        .call(inputs, outputs);
    return {outputs.begin(), outputs.end()};
  }

  static Input kept_as(const Input& value, const Keeping& keeping) {
    if (const auto* factor = std::get_if<AsFactor>(&keeping)) return pack(*value.view(), factor->sum_dim);
    if (const auto* filters = std::get_if<AsFilters>(&keeping))
      return pack_filters(*value.view(), filters->groups);
    return value;
  }

  const graph::Graph& graph_;
  graph::TypedGraph typed_;
  std::span<const WeightSource> weights_;
  std::size_t free_inputs_;
  Constants constants_;
};

}  // namespace

Function bind_weights(const graph::Graph& graph, std::span<const ops::Layout> example,
                      std::span<const WeightSource> weights) {
  const WeightBinder binder(graph, example, weights);
  const std::span free = example.first(example.size() - weights.size());
  return FunctionAccess::make(
      runtime::Definition::intern(binder.remaining_graph()), nullptr,
      std::make_shared<const api::Weights>(binder.kept_values(), std::vector(free.begin(), free.end())));
}

}  // namespace shapejit::model
