#include "graph/inference.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "graph/blame.hpp"
#include "ops/composite.hpp"
#include "ops/pointwise.hpp"
#include "ops/promotion.hpp"
#include "ops/view.hpp"
#include "ops/window.hpp"

namespace shapejit::graph {
namespace {

void check_inputs(std::span<const Input> inputs, std::span<const ops::Layout> layouts) {
  if (layouts.size() != inputs.size()) {
    throw Error(fmt::format("the function takes {} inputs ({}), but the call has {}", inputs.size(),
                            fmt::join(inputs | std::views::transform(&Input::name), ", "), layouts.size()));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = layouts[i].dtype;
    const bool holds_numbers = dtype == DType::kBool || size_of(dtype) == 8;
    if (!inputs[i].is_scalar || (holds_numbers && layouts[i].shape.empty())) continue;
    throw Error(fmt::format("input {} is {}; a Scalar must be a number, or a rank-0 bool, i64, u64 or f64",
                            inputs[i].name, layouts[i]));
  }
}

}  // namespace

const work::Matmul* TypedNode::product() const {
  const auto* matmul = as<work::Matmul>();
  return matmul != nullptr && !matmul->factors.empty() ? matmul : nullptr;
}

const ops::Reduction* TypedNode::folding() const {
  const auto* reduction = as<ops::Reduction>();
  return reduction != nullptr && reduction->length() > 1 ? reduction : nullptr;
}

const ops::Indexing* TypedNode::indexing() const {
  if (const auto* gather = as<work::Gather>()) return &gather->places;
  return as<work::Update>() != nullptr ? &as<work::Update>()->places : nullptr;
}

TypedGraph::TypedGraph(const Graph& graph, std::span<const ops::Layout> inputs) : graph_(&graph) {
  check_inputs(graph.inputs(), inputs);
  if (graph.has_declarations()) {
    rebuilt_ = std::make_unique<const Graph>(graph.for_inputs(inputs));
    graph_ = rebuilt_.get();
  }
  nodes_.reserve(graph.nodes().size());
  layouts_.reserve(graph.nodes().size());
  for (const ops::Layout& input : inputs) layouts_.push_back(input);
  for (int id = 0; id < std::ssize(graph.nodes()); ++id) {
    nodes_.emplace_back(id);
    nodes_[id].is_made_from_numbers = is_input(id) && graph.inputs()[id].is_scalar;
    if (is_input(id)) continue;
    try {
      infer_operator(id);
    } catch (const Error& error) {
      blame(graph, id, error);
    }
    TypedNode& node = nodes_[id];
    node.is_made_from_numbers =
        (is_source(id) || node.as<work::Pointwise>() != nullptr || node.as<work::View>() != nullptr) &&
        std::ranges::all_of(node.operands,
                            [&](const Operand& each) { return nodes_[each.node].is_made_from_numbers; });
    checked_nodes_.resize(number_checks_.size(), id);
  }
}

void TypedGraph::rebuild(const Replacement& replace, const std::vector<ops::Argument>& further_outputs) {
  auto graph = std::make_unique<const Graph>(graph_->rebuilt(replace, further_outputs));
  *this = TypedGraph(*graph, std::span(layouts_).first(graph->inputs().size()));
  rebuilt_ = std::move(graph);
}

DType TypedGraph::loaded_dtype(int id) const {
  const DType dtype = layouts_[id].dtype;
  const int owner = nodes_[id].owner;
  const auto* update = nodes_[owner].as<work::Update>();
  const auto* gather = nodes_[owner].as<work::Gather>();
  const bool is_rounded = is_input(gather != nullptr ? nodes_[gather->table.node].owner : owner) ||
                          (update != nullptr && !update->write.adds);
  return ops::is_half(dtype) && !is_rounded ? DType::kF32 : dtype;
}

Operand TypedGraph::operand(int id, std::size_t argument, ops::IndexMap map) const {
  return operand_of(std::get<ops::Ref>(graph_->nodes()[id].arguments[argument]).node, argument,
                    std::move(map));
}

Operand TypedGraph::operand_of(int node, std::size_t argument, ops::IndexMap map) const {
  if (!nodes_[node].is(work::View::kRearrangement)) return {node, argument, std::move(map)};
  const Operand& under = nodes_[node].operands[0];
  return {under.node, argument, under.map.then(map)};
}

void TypedGraph::infer_operator(int id) {
  const Node& source = graph_->nodes()[id];
  TypedNode& node = nodes_[id];
  ops::Layout& result = layouts_.emplace_back();
  const ops::Call call(op(id).schema, source.arguments, layouts_, graph_->dialect(), source.result,
                       &number_checks_);
  const auto read_broadcast = [&](std::optional<std::size_t> i) {
    if (i && std::holds_alternative<ops::Ref>(call[*i]))
      node.operands.push_back(operand(id, *i, ops::operand_axes(op(id), call, *i, result.shape.size())));
  };
  if (op(id).pointwise() != nullptr) {
    node.work = work::Pointwise{ops::infer_pointwise(op(id), call, result)};
    for (std::size_t i = 0; i < call.size(); ++i) read_broadcast(i);
  } else if (op(id).matmul() != nullptr) {
    infer_matmul(id, call);
    const ops::Contraction& parts = std::get<work::Matmul>(node.work).parts;
    if (!parts.channel_dim) {
      for (const auto i : {parts.addend, parts.beta, parts.alpha}) read_broadcast(i);
    } else if (const std::optional<std::size_t> bias = parts.addend) {
      node.operands.push_back(
          operand(id, *bias, ops::IndexMap::shifted(call.shape(*bias), *parts.channel_dim)));
    }
  } else if (const ops::ReductionRow* row = op(id).reduction()) {
    const auto& reduction = node.work.emplace<ops::Reduction>(ops::infer_reduction(*row, call, result));
    if (reduction.length() > 0) node.operands.push_back(operand(id, 0, reduction.map));
    for (std::size_t i = 1; i < call.size(); ++i) read_broadcast(i);
  } else if (op(id).join() != nullptr) {
    for (const ops::Join::Piece& piece : node.work.emplace<ops::Join>(ops::infer_join(call, result)).pieces)
      node.operands.push_back(operand_of(piece.node, 0, piece.map));
  } else if (op(id).indexing() != nullptr) {
    infer_indexing(id, call);
  } else if (const ops::CompositeRow* composite = op(id).composite()) {
    node.work = work::Composite();
    result = composite->infer(call);
  } else if (op(id).positions() != nullptr) {
    result = ops::infer_positions(call);
  } else {
    infer_view(id, call);
  }
}

void TypedGraph::infer_matmul(int id, const ops::Call& call) {
  ops::Layout& result = layouts_[id];
  auto& [parts, factors, attention] =
      nodes_[id].work.emplace<work::Matmul>(ops::infer_matmul(*op(id).matmul(), call, result));
  for (int side = 0; side < (parts.fold ? 1 : 2); ++side)
    factors.push_back(operand(id, parts.factors[side], parts.factor_maps[side]));
}

void TypedGraph::infer_indexing(int id, const ops::Call& call) {
  const ops::Indexing places = ops::infer_indexing(*op(id).indexing(), call, layouts_[id]);
  TypedNode& node = nodes_[id];
  for (const ops::Indexing::Index& index : places.indices)
    node.operands.push_back(operand_of(index.tensor.node, index.argument, index.map));
  if (!places.write) {
    node.work = work::Gather{places, operand(id, 0, places.map)};
    return;
  }
  const ops::Indexing::Write& write = *places.write;
  node.work = work::Update{places, write, std::get<ops::Ref>(call[0]).node};
  if (std::holds_alternative<ops::Ref>(call[write.source]))
    node.operands.push_back(operand(id, write.source, write.map));
  if (write.alpha && std::holds_alternative<ops::Ref>(call[*write.alpha]))
    node.operands.push_back(operand(id, *write.alpha, {}));
}

void TypedGraph::infer_view(int id, const ops::Call& call) {
  using enum work::View;
  const ops::Viewing view = ops::infer_view(*op(id).view(), call, layouts_[id]);
  TypedNode& node = nodes_[id];
  node.work = kMerge;
  if (view.map) node.work = view.map->is_whole(call.shape(0), shape(id)) ? kRearrangement : kAffine;
  node.operands.push_back(operand(id, 0, view.map.value_or(ops::IndexMap())));
  if (view.copies) return;
  const TypedNode& self = nodes_[std::get<ops::Ref>(call[0]).node];
  node.owner = self.owner;
  node.offset = self.offset + view.offset;
}

ops::TypedValue TypedGraph::lower(ir::Builder& builder, int id, std::span<const ops::TypedValue> operands,
                                  const ops::TypedValue& sum, const ops::FoldRow& fold_row) const {
  const TypedNode& node = nodes_[id];
  if (node.as<work::Unrolled>() != nullptr) return lower_unrolled(builder, id, operands);
  const ops::Call arguments = call(id);
  const DType dtype = layouts_[id].dtype;
  std::array<ops::TypedValue, ops::kMaxParameters> values;
  for (std::size_t i = 0; i < operands.size(); ++i) values[node.operands[i].argument] = operands[i];
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const Scalar* number = arguments.number(i)) values[i] = ops::constant(builder, *number);
  }
  if (const auto* pointwise = node.as<work::Pointwise>())
    return ops::lower_pointwise(builder, op(id), arguments, values, pointwise->dtype);
  if (const auto* update = node.as<work::Update>()) return ops::lower_write(update->write, values, dtype);
  if (const auto* reduction = node.as<ops::Reduction>()) {
    const ops::RowArgs row{&builder, arguments, values, dtype, reduction->length(), fold_row};
    return ops::wrapped(op(id).reduction()->lower(builder, row), dtype);
  }
  const auto term = [&](const ops::TypedValue& value, std::optional<std::size_t> scale) -> ops::ScaledTerm {
    if (!value.value.valid()) return {};
    if (!scale) return {value};
    // drop_zero_terms has dealt with zero literals and inputs, but a computed scale may still be zero.
    const auto* ref = std::get_if<ops::Ref>(&arguments[*scale]);
    return {value, values[*scale], ref != nullptr && !is_input(ref->node)};
  };
  const ops::Contraction& parts = std::get<work::Matmul>(node.work).parts;
  if (parts.fold == ir::Op::kMax) return ops::lower_maximum(builder, sum, dtype);
  return ops::lower_matmul(builder, term(node.product() != nullptr ? sum : ops::TypedValue(), parts.alpha),
                           term(parts.addend ? values[*parts.addend] : ops::TypedValue(), parts.beta), dtype);
}

}  // namespace shapejit::graph
