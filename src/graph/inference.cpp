#include "graph/inference.hpp"

#include <string>
#include <utility>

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

template <class Detail>
int append(std::vector<Detail>& details, Detail detail) {
  details.push_back(std::move(detail));
  return static_cast<int>(details.size()) - 1;
}

}  // namespace

Inference::Inference(const Graph& graph, std::span<const ops::Layout> inputs)
    : graph_(&graph), facts_(graph.nodes().size()) {
  check_inputs(graph, inputs);
  layouts_.reserve(graph.nodes().size());
  layouts_.assign(inputs.begin(), inputs.end());
  for (int id = 0; id < std::ssize(graph.nodes()); ++id) {
    facts_[id].source.node = facts_[id].owner = id;
    if (node(id).op != nullptr) infer_operator(id);
    if (facts_[id].source.node == id) facts_[id].source.axes = ops::AxisMap::shifted(shape(id), 0);
  }
}

void Inference::infer_operator(int id) {
  const ops::Operator& op = *node(id).op;
  ops::Layout& result = layouts_.emplace_back();
  const ops::Call arguments(op.schema, node(id).arguments, layouts_, graph_->dialect(), &number_checks_);
  if (op.pointwise() != nullptr) {
    facts_[id].working_dtype = ops::infer_pointwise(op, arguments, result);
  } else if (op.view() != nullptr) {
    infer_view(id, arguments, result);
  } else if (op.reduction() != nullptr) {
    facts_[id].detail = append(reductions_, ops::infer_reduction(*op.reduction(), arguments, result));
  } else if (op.join() != nullptr) {
    facts_[id].detail = append(joins_, ops::infer_join(arguments, result));
  } else {
    facts_[id].detail = append(contractions_, ops::infer_matmul(*op.matmul(), arguments, result));
  }
}

void Inference::infer_view(int id, const ops::Call& arguments, ops::Layout& result) {
  const int self = std::get<ops::Ref>(arguments[0]).node;
  const ops::Viewing view = ops::infer_view(*node(id).op->view(), arguments, result);
  if (view.window) {
    facts_[id].detail = append(windows_, *view.window);
  } else {
    facts_[id].source = source(self, view.axes);
  }
  if (view.copies) return;
  facts_[id].owner = owner(self);
  facts_[id].offset = offset(self) + view.offset;
}

const ops::Reduction* Inference::reduction(int id) const {
  return facts_[id].detail >= 0 && node(id).op->reduction() != nullptr ? &reductions_[facts_[id].detail]
                                                                       : nullptr;
}

const ops::Join* Inference::join(int id) const {
  return facts_[id].detail >= 0 && node(id).op->join() != nullptr ? &joins_[facts_[id].detail] : nullptr;
}

const ops::Window* Inference::window(int id) const {
  return facts_[id].detail >= 0 && node(id).op->view() != nullptr ? &windows_[facts_[id].detail] : nullptr;
}

ops::Call Inference::call(int id) const {
  return {node(id).op->schema, node(id).arguments, layouts_, graph_->dialect()};
}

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
    if (op != nullptr && op->view() == nullptr) continue;
    const Dims order =
        ops::AxisMap::shifted(result.shape, 0).strides_along(result.strides, result.shape.size());
    result.strides = ops::dense_strides_like(result.shape, {&order, 1});
  }
  return results;
}

}  // namespace shapejit::graph
