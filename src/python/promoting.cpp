#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "form.hpp"
#include "ops/operator.hpp"
#include "ops/pointwise.hpp"
#include "runtime/float_mode.hpp"

namespace shapejit::python {
namespace {

// Rebuilds a graph with two versions of each scalar: a plain number, for parameters such as alpha, and a
// rank-0 tensor of its own dtype, for operands.
class ScalarTyper {
 public:
  ScalarTyper(const graph::Graph& graph, std::span<const Arguments::Value> inputs)
      : graph_(graph), builder_(graph, graph.inputs().size()) {
    for (const graph::Input& input : graph.inputs())
      plain_.emplace_back(ops::Ref{static_cast<std::int32_t>(plain_.size()), input.is_scalar});
    typed_ = plain_;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (const std::optional<DType> dtype = inputs[i].own_dtype)
        typed_[i] = builder_.apply("to", std::array<ops::Argument, 2>{plain_[i], *dtype});
    }
  }

  graph::Graph finish() && {
    for (const graph::Node& node : graph_.nodes().subspan(plain_.size())) {
      const ops::Ref typed = repeat_typed(node);
      plain_.emplace_back(ops::gives_scalar(*node.op, node.arguments) ? builder_.repeat(node, plain_)
                                                                      : typed);
      typed_.emplace_back(typed);
    }
    std::vector<ops::Argument> outputs;
    for (const ops::Ref output : graph_.outputs()) outputs.push_back(typed_[output.node]);
    return std::move(builder_).finish(outputs);
  }

 private:
  // Without a dtype, NumPy's full takes that of its value.
  const ops::Argument* typed_fill_of(const graph::Node& node) const {
    if (node.op->schema.name != "full" || !std::holds_alternative<ops::None>(node.arguments[2]))
      return nullptr;
    const auto* value = std::get_if<ops::Ref>(&node.arguments[1]);
    return value != nullptr && ops::is_tensor(typed_[value->node]) ? &typed_[value->node] : nullptr;
  }

  ops::Ref repeat_typed(graph::Node node) {
    if (const ops::Argument* fill = typed_fill_of(node))
      return builder_.apply("broadcast_to", std::array{*fill, node.arguments[0]});
    if (node.op->pointwise() == nullptr) return builder_.repeat(node, plain_);
    std::vector<ops::Argument> values;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      auto* ref = std::get_if<ops::Ref>(&node.arguments[i]);
      if (ref == nullptr) continue;
      values.push_back((ops::takes_tensor_for_number(*node.op, i) ? typed_ : plain_)[ref->node]);
      ref->node = static_cast<int>(values.size()) - 1;
    }
    return builder_.repeat(node, values);
  }

  const graph::Graph& graph_;
  graph::GraphBuilder builder_;
  // For each of the graph's nodes.
  std::vector<ops::Argument> plain_;
  std::vector<ops::Argument> typed_;
};

}  // namespace

std::shared_ptr<const runtime::Definition> promoting_for(const runtime::Definition& definition,
                                                         ops::Dialect dialect,
                                                         std::span<const Arguments::Value> inputs) {
  if (std::ranges::none_of(inputs, [](const Arguments::Value& input) { return input.own_dtype.has_value(); }))
    return definition.in_dialect(dialect);
  const runtime::DefaultFloatMode float_mode;
  return runtime::Definition::intern(ScalarTyper(definition.graph(), inputs).finish().in_dialect(dialect));
}

}  // namespace shapejit::python
