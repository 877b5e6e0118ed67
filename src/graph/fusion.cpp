#include "graph/fusion.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

// Pointwise work is repeated wherever it is needed, which is cheaper than a trip through memory. Past this
// many stages and index maps it is kept instead, which also bounds the total work by the size of the graph.
constexpr int kMaxRecomputations = 8;

// Lines up the dimensions of two shapes, if they differ only in unit dimensions.
std::optional<ops::AxisMap> match_shapes(const Dims& shape, const Dims& extents) {
  ops::AxisMap axes;
  std::size_t axis = 0;
  const auto skip_units = [&] {
    while (axis < extents.size() && extents[axis] == 1) ++axis;
  };
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) continue;
    skip_units();
    if (axis == extents.size() || extents[axis] != shape[dim]) return std::nullopt;
    axes.set(dim, axis++);
  }
  skip_units();
  return axis == extents.size() ? std::optional(axes) : std::nullopt;
}

}  // namespace

Fusion::Fusion(const Inference& inference, std::span<const ops::Layout> outputs,
               std::span<const int> zero_scales)
    : inference_(&inference),
      outputs_(outputs),
      zero_scales_(zero_scales),
      nodes_(inference.graph().nodes().size()),
      next_output_(outputs.size()),
      buckets_(std::bit_ceil(2 * nodes_.size()), kAbsent) {
  const auto count = static_cast<int>(nodes_.size());
  uses_.reserve(nodes_.size());
  for (int node = 0; node < count; ++node) {
    if (inference.node(node).op == nullptr) {
      nodes_[node].buffer = node;
    } else {
      find_matmul(node);
    }
  }
  for (auto output = static_cast<int>(outputs.size()) - 1; output >= 0; --output) {
    if (ops::element_count(outputs[output].shape) == 0) continue;
    next_output_[output] =
        std::exchange(nodes_[inference.graph().outputs()[output].node].first_output, output);
  }
  for (int node = count - 1; node >= 0; --node) visit(node);
}

const ops::Layout& Fusion::memory_of(int node) const {
  const std::size_t inputs = inference_->graph().inputs().size();
  if (std::cmp_less(node, inputs)) return inference_->layout(node);
  return temporaries_[buffer_of(node) - inputs - outputs_.size()];
}

bool Fusion::is_zero(int node, std::optional<std::size_t> scale) const {
  if (!scale) return false;
  const ops::Argument& argument = inference_->node(node).arguments[*scale];
  if (const auto* number = std::get_if<Scalar>(&argument)) return !number->to<bool>();
  return std::ranges::count(zero_scales_, std::get<ops::Ref>(argument).node) > 0;
}

bool Fusion::has_sum(int node) const {
  if (inference_->node(node).op->matmul == nullptr) return false;
  const ops::Contraction& parts = inference_->contraction(node);
  return std::ranges::count(parts.sum_extents, 0) == 0 && !is_zero(node, parts.alpha);
}

bool Fusion::has_addend(int node) const {
  const ops::Contraction& parts = inference_->contraction(node);
  return parts.addend && !is_zero(node, parts.beta);
}

// Whether the argument is read point by point. A matmul's factors are not.
bool Fusion::is_read(int node, std::size_t argument) const {
  if (!std::holds_alternative<ops::Ref>(inference_->node(node).arguments[argument])) return false;
  if (inference_->node(node).op->matmul == nullptr) return true;
  const ops::Contraction& parts = inference_->contraction(node);
  if (argument == parts.alpha) return has_sum(node);
  return (argument == parts.addend || argument == parts.beta) && has_addend(node);
}

void Fusion::find_matmul(int node) {
  int& matmul = nodes_[node].matmul;
  if (has_sum(node)) matmul = node;
  const auto& arguments = inference_->node(node).arguments;
  for (std::size_t i = 0; i < arguments.size() && matmul != node; ++i) {
    if (!is_read(node, i)) continue;
    const int operand = std::get<ops::Ref>(arguments[i]).node;
    if (nodes_[operand].matmul > matmul &&
        ops::element_count(inference_->shape(operand)) == ops::element_count(inference_->shape(node))) {
      matmul = nodes_[operand].matmul;
    }
  }
}

void Fusion::visit(int node) {
  const ops::Operator* op = inference_->node(node).op;
  if (op != nullptr && op->view != nullptr) {
    place_outputs_of_view(node);
    return;
  }
  const NodeState& state = nodes_[node];
  const bool is_kept = op != nullptr && (state.is_factor || state.use_count > kMaxRecomputations ||
                                         (has_sum(node) && !is_epilogue_of(node)));
  if (is_kept) {
    const int use = keep_in_temporary(node);
    place_outputs(node, use);
    compute(use);
    return;
  }
  if (state.first_output != kAbsent) {
    int use = state.first_use;
    while (use != kAbsent && !covers_stage(uses_[use])) use = uses_[use].next_of_node;
    place_outputs(node, use != kAbsent ? use : use_in_group(node, find_group(node)));
  }
  for (int use = state.first_use; use != kAbsent && op != nullptr; use = uses_[use].next_of_node)
    compute(use);
}

// Whether all that uses the matmul can run as its epilogue.
bool Fusion::is_epilogue_of(int node) const {
  const NodeState& state = nodes_[node];
  if (state.use_count != 1) return state.use_count == 0;
  const Use& use = uses_[state.first_use];
  return covers_stage(use) && groups_[use.stage].product == kAbsent;
}

// A permutation of a computed node is stored by the stage that computes the node, through permuted strides.
void Fusion::place_outputs_of_view(int node) {
  if (nodes_[node].first_output == kAbsent) return;
  const Dims& shape = inference_->shape(node);
  const int under = inference_->source(node, {}).node;
  const int group = find_group(node);
  const bool is_permutation = ops::element_count(inference_->shape(under)) == ops::element_count(shape);
  const bool can_join = group != kAbsent && nodes_[node].matmul == kAbsent;
  const bool moves_down = is_permutation && !can_join && inference_->node(under).op != nullptr;
  const int use = moves_down ? kAbsent : use_in_group(node, group);
  for (int output = nodes_[node].first_output; output != kAbsent;) {
    const int next = next_output_[output];
    if (moves_down) {
      next_output_[output] = std::exchange(nodes_[under].first_output, output);
    } else {
      const Dims& extents = inference_->shape(groups_[uses_[use].stage].root);
      store(use, static_cast<int>(inference_->graph().inputs().size()) + output, outputs_[output],
            match_shapes(shape, extents).value_or(ops::AxisMap()));
    }
    output = next;
  }
}

void Fusion::place_outputs(int node, int use) {
  const Graph& graph = inference_->graph();
  for (int output = nodes_[node].first_output; output != kAbsent; output = next_output_[output]) {
    const ops::Layout& layout = outputs_[output];
    const Source in_output =
        inference_->source(graph.outputs()[output].node, ops::AxisMap::shifted(layout.shape, 0));
    ops::AxisMap axes;
    for (std::size_t dim = 0; dim < inference_->shape(node).size(); ++dim) {
      if (in_output.axes[dim] != ops::AxisMap::kNone) axes.set(in_output.axes[dim], uses_[use].axes[dim]);
    }
    store(use, static_cast<int>(graph.inputs().size()) + output, layout, axes);
  }
}

// Makes a use part of its stage's program, and asks for its operands.
void Fusion::compute(int use) {
  const int node = uses_[use].node;
  const int stage = uses_[use].stage;
  uses_[use].next_computed = std::exchange(groups_[stage].first_computed, use);
  const ops::Operator& op = *inference_->node(node).op;
  const ops::Call call = inference_->call(node);
  const std::size_t rank = inference_->shape(node).size();
  for (std::size_t i = 0; i < call.size(); ++i) {
    int operand = kAbsent;
    if (is_read(node, i)) {
      const ops::AxisMap axes = ops::operand_axes(op, call, i, rank).then(uses_[use].axes, call.rank(i));
      operand = use_of(inference_->source(std::get<ops::Ref>(call[i]).node, axes), stage);
    }
    uses_[use].operands[i] = operand;
  }
  if (!has_sum(node)) return;
  groups_[stage].product = use;
  if (const auto& attention = groups_[stage].attention = find_attention(*inference_, *this, node)) {
    for (const Source& operand : attention->operands) nodes_[operand.node].is_factor = true;
    return;
  }
  for (const std::size_t factor : inference_->contraction(node).factors) {
    nodes_[inference_->source(std::get<ops::Ref>(call[factor]).node, {}).node].is_factor = true;
  }
}

int Fusion::keep_in_temporary(int node) {
  const std::size_t buffer = inference_->graph().inputs().size() + outputs_.size() + temporaries_.size();
  nodes_[node].buffer = static_cast<int>(buffer);
  ops::Layout& layout = temporaries_.emplace_back(inference_->layout(node));
  // Only a factor has to be rounded; otherwise a temporary changes no bit.
  if (ops::is_half(layout.dtype) && !nodes_[node].is_factor) layout.dtype = DType::kF32;
  const int use = use_in_group(node, kAbsent);
  store(use, static_cast<int>(buffer), layout, uses_[use].axes);
  return use;
}

int Fusion::add_group(int root) {
  groups_.push_back({.root = root});
  return static_cast<int>(groups_.size()) - 1;
}

// A stage of the node's shape that has room for its matmul, if it has one.
int Fusion::find_group(int node) const {
  const int matmul = nodes_[node].matmul;
  for (int id = 0; id < std::ssize(groups_); ++id) {
    const Group& group = groups_[id];
    const bool has_room = group.product == kAbsent && (group.matmul == kAbsent || group.matmul == matmul);
    if ((matmul == kAbsent || has_room) &&
        match_shapes(inference_->shape(node), inference_->shape(group.root))) {
      return id;
    }
  }
  return kAbsent;
}

// The use of a node at every point of a stage of its shape; kAbsent asks for a new stage.
int Fusion::use_in_group(int node, int group) {
  if (group == kAbsent) group = add_group(node);
  groups_[group].matmul = std::max(groups_[group].matmul, nodes_[node].matmul);
  const auto axes = match_shapes(inference_->shape(node), inference_->shape(groups_[group].root));
  return use_of(inference_->source(node, axes.value_or(ops::AxisMap())), group);
}

int Fusion::use_of(const Source& source, int stage) {
  constexpr std::size_t kSpread = 0x9E3779B1;
  int& bucket = buckets_[(source.axes.hash() + source.node + (kSpread * stage)) & (buckets_.size() - 1)];
  for (int id = bucket; id != kAbsent; id = uses_[id].next_in_bucket) {
    const Use& use = uses_[id];
    if (use.node == source.node && use.stage == stage && use.axes == source.axes) return id;
  }
  const auto id = static_cast<int>(uses_.size());
  NodeState& state = nodes_[source.node];
  ++state.use_count;
  uses_.push_back({.node = source.node,
                   .stage = stage,
                   .axes = source.axes,
                   .next_of_node = std::exchange(state.first_use, id),
                   .next_in_bucket = std::exchange(bucket, id)});
  return id;
}

// Whether the stage meets each element of the node just once.
bool Fusion::covers_stage(const Use& use) const {
  return ops::element_count(inference_->shape(use.node)) ==
         ops::element_count(inference_->shape(groups_[use.stage].root));
}

void Fusion::store(int use, int buffer, const ops::Layout& layout, const ops::AxisMap& axes) {
  Group& group = groups_[uses_[use].stage];
  const std::size_t rank = inference_->shape(group.root).size();
  group.stores.push_back({use, {buffer, layout.dtype, axes.strides_along(layout.strides, rank)}});
}

}  // namespace shapejit::graph
