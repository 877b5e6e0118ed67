// The half of Fusion that finds, or starts, the stage which stores each result.
#include <algorithm>
#include <utility>

#include "graph/fusion.hpp"
#include "ops/operator.hpp"
#include "ops/promotion.hpp"

namespace shapejit::graph {

void Fusion::add_destination(int node, int buffer, DType dtype, const Dims& strides) {
  const auto id = static_cast<int>(destinations_.size());
  destinations_.push_back({buffer, dtype, strides, std::exchange(nodes_[node].first_destination, id)});
}

bool Fusion::is_temporary(int buffer) const { return std::cmp_greater_equal(buffer, operand_count_); }

bool Fusion::fills_temporary(int node) const {
  for (int id = nodes_[node].first_destination; id != kAbsent; id = destinations_[id].next) {
    if (is_temporary(destinations_[id].buffer)) return true;
  }
  return false;
}

// Gives the node memory for each kind of Reader that it has, which `source` is to fill.
void Fusion::add_temporaries(int node, int source, const Dims& source_strides) {
  const auto add = [&](DType dtype) {
    const auto buffer = static_cast<int>(operand_count_ + temporaries_.size());
    temporaries_.emplace_back(inference_->layout(node)).dtype = dtype;
    if (ops::element_count(inference_->shape(node)) > 0)
      add_destination(source, buffer, dtype, source_strides);
    return buffer;
  };
  NodeState& state = nodes_[node];
  const DType dtype = inference_->layout(node).dtype;
  if (!ops::is_half(dtype)) {
    state.buffer = state.factor_buffer = add(dtype);
    return;
  }
  if (state.is_factor) state.factor_buffer = add(dtype);
  if (state.is_read_by_programs()) state.buffer = add(DType::kF32);
}

// By any stage of the node's shape, which loads it unless it turns out that it can compute it.
void Fusion::copy_to_destinations(int node) {
  if (nodes_[node].first_destination == kAbsent) return;
  const int group = group_for_destinations(node);
  store_destinations(node, use_in_group(node, group), axes_in_group(node, group));
}

// A permutation of a computed node is stored by the stage that computes the node, through permuted strides.
void Fusion::visit_rearrangement(int node) {
  const Dims& shape = inference_->shape(node);
  const auto [under, axes] = inference_->source(node, ops::AxisMap::shifted(shape, 0));
  const bool is_permutation = ops::element_count(inference_->shape(under)) == ops::element_count(shape);
  const bool can_join = nodes_[node].matmul == kAbsent && find_group(node) != kAbsent;
  if (!is_permutation || can_join || inference_->node(under).op == nullptr) return copy_to_destinations(node);
  for (int id = nodes_[node].first_destination; id != kAbsent; id = destinations_[id].next) {
    const Destination destination = destinations_[id];
    Dims strides = Dims::filled(inference_->shape(under).size(), 0);
    for (std::size_t dim = 0; dim < strides.size(); ++dim) {
      if (axes[dim] != ops::AxisMap::kNone) strides[dim] = destination.strides[axes[dim]];
    }
    add_destination(under, destination.buffer, destination.dtype, strides);
  }
}

// Likewise a reshape is stored by the stage that computes its operand, wherever the strides allow.
void Fusion::store_view(int node) {
  const ops::Window& window = *inference_->window(node);
  const int self = std::get<ops::Ref>(inference_->node(node).arguments[0]).node;
  for (int* link = &nodes_[node].first_destination;
       *link != kAbsent && inference_->shape(self) == window.sliced;) {
    Destination& destination = destinations_[*link];
    if (const auto strides = ops::reshaped_strides(window.shape, destination.strides, window.sliced)) {
      destination.strides = *strides;
      *link = std::exchange(destination.next, std::exchange(nodes_[self].first_destination, *link));
    } else {
      link = &destination.next;
    }
  }
  if (nodes_[node].first_destination == kAbsent) return;
  const int use = find_host(node);
  store_destinations(node, use, uses_[use].axes);
}

// A use that meets each element of the node once, or once in each row.
int Fusion::find_host(int node) {
  const ops::Reduction* origin =
      nodes_[node].reduction != kAbsent ? folding(nodes_[node].reduction) : nullptr;
  for (int use = nodes_[node].first_use; use != kAbsent && !fills_temporary(node);
       use = uses_[use].next_of_node) {
    Group& group = groups_[uses_[use].stage];
    if (uses_[use].frame != kAbsent || group.is_closed) continue;
    const ops::AxisSet repeats = group.space.repeats(uses_[use].axes);
    if (repeats.none() || repeats == group.space.reduced) return use;
    if (origin != nullptr && !origin->keeps_shape && group.product == kAbsent &&
        group.space.fit(*origin, uses_[use].axes)) {
      return use;
    }
  }
  const int use = use_in_group(node, group_for_destinations(node));
  fit(use);
  return use;
}

void Fusion::store_destinations(int node, int use, const ops::AxisMap& axes) {
  Group& group = groups_[uses_[use].stage];
  for (int id = std::exchange(nodes_[node].first_destination, kAbsent); id != kAbsent;
       id = destinations_[id].next) {
    const Destination& to = destinations_[id];
    group.stores.push_back(
        {use, {to.buffer, to.dtype, to_vector(axes.strides_along(to.strides, group.space.extents.size()))}});
  }
}

int Fusion::add_group(int root, std::string_view boundary) {
  groups_.push_back({.root = root, .space = {inference_->shape(root)}, .boundary = boundary});
  return static_cast<int>(groups_.size()) - 1;
}

// A stage of the node's shape that has room for its matmul or reduction. A temporary needs a new stage, which
// runs before all that read it.
int Fusion::find_group(int node) const {
  if (fills_temporary(node) || inference_->join(node) != nullptr) return kAbsent;
  const NodeState& state = nodes_[node];
  for (int id = 0; id < std::ssize(groups_); ++id) {
    const Group& group = groups_[id];
    const auto axes = ops::match_shapes(inference_->shape(node), inference_->shape(group.root));
    if (!axes || group.is_closed) continue;
    const bool has_matmul = group.matmul != kAbsent && group.matmul != state.matmul;
    if (state.matmul != kAbsent && (has_matmul || !group.has_room_for_product())) continue;
    if (state.reduction == kAbsent) return id;
    if (has_matmul || group.product != kAbsent) continue;
    const ops::Reduction& origin = *folding(state.reduction);
    if ((origin.keeps_shape && state.reduction != node) || Space(group.space).fit(origin, *axes)) return id;
  }
  return kAbsent;
}

int Fusion::group_for_destinations(int node) {
  if (const int group = find_group(node); group != kAbsent) return group;
  return add_group(node, fills_temporary(node)
                             ? "a reshape copies its result"
                             : "no other stage has the shape of that result and room for its work");
}

ops::AxisMap Fusion::axes_in_group(int node, int group) const {
  return ops::match_shapes(inference_->shape(node), inference_->shape(groups_[group].root))
      .value_or(ops::AxisMap());
}

// The use of a node in a stage of its shape.
int Fusion::use_in_group(int node, int group) {
  groups_[group].matmul = std::max(groups_[group].matmul, nodes_[node].matmul);
  return use_of(inference_->source(node, axes_in_group(node, group)), group, kAbsent);
}

}  // namespace shapejit::graph
