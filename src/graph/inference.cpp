#include "graph/inference.hpp"

#include <string>

#include "graph/schedule.hpp"
#include "ops/operator.hpp"
#include "ops/pointwise.hpp"
#include "ops/view.hpp"

namespace shapejit::graph {
namespace {

void check_inputs(const Graph& graph, std::span<const ops::Layout> layouts) {
  const auto inputs = graph.inputs();
  if (layouts.size() != inputs.size()) {
    std::string names;
    for (const Input& input : inputs) names.append(names.empty() ? "" : ", ").append(input.name);
    throw Error("the function takes " + std::to_string(inputs.size()) + " inputs (" + names +
                "), but the call has " + std::to_string(layouts.size()));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = layouts[i].dtype;
    const bool is_scalar =
        layouts[i].shape.empty() && (dtype == DType::kBool || dtype == DType::kI64 || dtype == DType::kF64);
    if (inputs[i].is_scalar && !is_scalar) {
      throw Error("input " + inputs[i].name + " is " + ops::describe(layouts[i]) +
                  "; a Scalar must be a number, or a rank-0 bool, i64 or f64");
    }
  }
}

}  // namespace

Inference::Inference(const Graph& graph, std::span<const ops::Layout> inputs)
    : graph_(&graph), facts_(graph.nodes().size()) {
  check_inputs(graph, inputs);
  layouts_.reserve(graph.nodes().size());
  layouts_.assign(inputs.begin(), inputs.end());
  for (int id = 0; id < std::ssize(graph.nodes()); ++id) {
    if (node(id).op != nullptr) infer_operator(id);
    if (node(id).op == nullptr || node(id).op->view == nullptr) {
      facts_[id].source = {id, ops::AxisMap::shifted(shape(id), 0)};
    }
  }
}

void Inference::infer_operator(int id) {
  const ops::Operator& op = *node(id).op;
  ops::Layout& result = layouts_.emplace_back();
  const ops::Call arguments = call(id);
  if (op.pointwise != nullptr) {
    facts_[id].working_dtype = ops::infer_pointwise(op, arguments, result);
  } else if (op.view != nullptr) {
    const ops::AxisMap axes = ops::infer_view(*op.view, arguments, result);
    facts_[id].source = source(std::get<ops::Ref>(arguments[0]).node, axes);
  } else {
    facts_[id].contraction = static_cast<int>(contractions_.size());
    contractions_.push_back(ops::infer_matmul(*op.matmul, arguments, result));
  }
}

ops::Call Inference::call(int id) const { return {node(id).op->schema, node(id).arguments, layouts_}; }

Source Inference::source(int id, const ops::AxisMap& axes) const {
  const Source& under = facts_[id].source;
  return {under.node, under.axes.then(axes, shape(under.node).size())};
}

std::vector<ops::Layout> infer(const Graph& graph, std::span<const ops::Layout> inputs) {
  const Inference inference(graph, inputs);
  std::vector<ops::Layout> results;
  results.reserve(graph.outputs().size());
  for (const ops::Ref output : graph.outputs()) {
    ops::Layout& result = results.emplace_back(inference.layout(output.node));
    const ops::Operator* op = inference.node(output.node).op;
    if (op != nullptr && op->view == nullptr) continue;
    const Dims order =
        ops::AxisMap::shifted(result.shape, 0).strides_along(result.strides, result.shape.size());
    result.strides = ops::dense_strides_like(result.shape, {&order, 1});
  }
  return results;
}

}  // namespace shapejit::graph
