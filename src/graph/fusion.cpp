// What each stage computes. destinations.cpp finds the stages that store the results.
#include "graph/fusion.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "ir/hash.hpp"
#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

// Pointwise work is repeated wherever it is needed, which is cheaper than a trip through memory. Past this
// many stages and index maps it is kept instead, which also bounds the total work by the size of the graph.
constexpr int kMaxRecomputations = 8;

}  // namespace

Fusion::Fusion(const Inference& inference, std::span<const ops::Layout> outputs,
               std::span<const int> zero_scales, std::span<const int> lone_sums)
    : inference_(&inference),
      operand_count_(inference.graph().inputs().size() + outputs.size()),
      zero_scales_(zero_scales),
      nodes_(inference.graph().nodes().size()),
      buckets_(std::bit_ceil(2 * nodes_.size()), kAbsent) {
  const auto count = static_cast<int>(nodes_.size());
  uses_.reserve(nodes_.size());
  for (int node = 0; node < count; ++node) {
    if (inference.node(node).op == nullptr) {
      nodes_[node].buffer = nodes_[node].factor_buffer = node;
    } else {
      find_origins(node);
    }
  }
  for (const int node : lone_sums) nodes_[node].is_lone = true;
  const auto inputs = static_cast<int>(inference.graph().inputs().size());
  for (auto output = static_cast<int>(outputs.size()) - 1; output >= 0; --output) {
    const ops::Layout& layout = outputs[output];
    if (ops::element_count(layout.shape) > 0)
      add_destination(inference.graph().outputs()[output].node, inputs + output, layout.dtype,
                      layout.strides);
  }
  for (int node = count - 1; node >= 0; --node) {
    if (nodes_[node].is_needed()) visit(node);
  }
}

Access Fusion::access_to(const Source& source, Reader reader, int frame, std::size_t rank) const {
  ops::Placement place{inference_->layout(source.node).strides, inference_->offset(source.node)};
  const ops::AxisMap* axes = &source.axes;
  while (frame != kAbsent) {
    const ops::Window& window = frames_[frame].window;
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a frame merges no dimensions
    place = *window.apply({axes->strides_along(place.strides, window.sliced.size()), place.offset});
    const Use& outer = uses_[frames_[frame].use];
    axes = &outer.axes;
    frame = outer.frame;
  }
  const NodeState& owner = nodes_[inference_->owner(source.node)];
  const int buffer = reader == Reader::kProduct ? owner.factor_buffer : owner.buffer;
  const DType dtype =
      is_temporary(buffer) ? temporaries_[buffer - operand_count_].dtype : inference_->layout(buffer).dtype;
  return {buffer, dtype, to_vector(axes->strides_along(place.strides, rank)), place.offset};
}

bool Fusion::is_zero(int node, std::optional<std::size_t> scale) const {
  if (!scale) return false;
  const ops::Argument& argument = inference_->node(node).arguments[*scale];
  if (const auto* number = std::get_if<Scalar>(&argument)) return !number->to<bool>();
  return std::ranges::count(zero_scales_, std::get<ops::Ref>(argument).node) > 0;
}

bool Fusion::has_sum(int node) const {
  if (inference_->node(node).op->matmul() == nullptr) return false;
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
  if (const ops::Reduction* reduction = inference_->reduction(node))
    return argument > 0 || reduction->length() > 0;
  if (inference_->node(node).op->matmul() == nullptr) return true;
  const ops::Contraction& parts = inference_->contraction(node);
  if (argument == parts.alpha) return has_sum(node);
  return (argument == parts.addend || argument == parts.beta) && has_addend(node);
}

const ops::Reduction* Fusion::folding(int node) const {
  const ops::Reduction* reduction = inference_->reduction(node);
  return reduction != nullptr && reduction->length() > 1 ? reduction : nullptr;
}

void Fusion::find_origins(int node) {
  NodeState& state = nodes_[node];
  if (has_sum(node)) {
    state.matmul = node;
  } else if (folding(node) != nullptr) {
    state.reduction = node;
  } else {
    const auto& arguments = inference_->node(node).arguments;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!is_read(node, i)) continue;
      const int operand = std::get<ops::Ref>(arguments[i]).node;
      if (ops::element_count(inference_->shape(operand)) != ops::element_count(inference_->shape(node)))
        continue;
      state.matmul = std::max(state.matmul, nodes_[operand].matmul);
      state.reduction = std::max(state.reduction, nodes_[operand].reduction);
    }
  }
}

void Fusion::visit(int node) {
  if (inference_->source(node, {}).node != node) return visit_rearrangement(node);
  if (inference_->window(node) != nullptr) return visit_window(node);
  const bool is_input = inference_->node(node).op == nullptr;
  if (nodes_[node].is_lone) copy_to_destinations(node);
  if (const std::string_view reason = is_input ? "" : reason_to_keep(node); !reason.empty()) {
    add_temporaries(node, node, inference_->layout(node).strides);
    if (ops::element_count(inference_->shape(node)) == 0) return;
    const int use = use_in_group(node, add_group(node, reason));
    fit(use);
    groups_.back().is_closed = nodes_[node].is_lone;
    store_destinations(node, use, uses_[use].axes);
    return compute(use);
  }
  if (nodes_[node].first_destination != kAbsent) {
    const int use = find_host(node);
    store_destinations(node, use, uses_[use].axes);
  }
  for (int use = nodes_[node].first_use; use != kAbsent && !is_input; use = uses_[use].next_of_node)
    compute(use);
}

// A window on what is computed becomes a frame, so that only what it shows is computed, where it is needed.
void Fusion::visit_window(int node) {
  const ops::Window& window = *inference_->window(node);
  const int self = std::get<ops::Ref>(inference_->node(node).arguments[0]).node;
  store_view(node);
  const NodeState& state = nodes_[node];
  if (!state.is_needed()) return;
  const int owner = inference_->owner(node);
  if (owner == node) {
    add_temporaries(node, self, ops::row_major_strides(window.sliced));
  } else if (inference_->node(owner).op == nullptr || state.is_factor || state.is_viewed || window.merges() ||
             state.use_count > kMaxRecomputations) {
    nodes_[owner].is_viewed |= state.is_read_by_programs();
    nodes_[owner].is_factor |= state.is_factor;
  } else {
    for (int use = state.first_use; use != kAbsent; use = uses_[use].next_of_node) compute(use);
  }
}

// Empty if every use can compute the node for itself, for which their stages are then made ready.
std::string_view Fusion::reason_to_keep(int node) {
  const NodeState& state = nodes_[node];
  if (state.is_lone) return "the work around it would change the order of its sums";
  if (state.is_factor) return "a matmul reads its result from memory";
  if (state.is_viewed) return "a slice, a reshape or attention reads its result from memory";
  if (state.use_count == 0) return "";
  if (fills_temporary(node)) return "a reshape copies its result";
  const bool is_costly = has_sum(node) || folding(node) != nullptr;
  if (state.use_count > (is_costly ? 1 : kMaxRecomputations))
    return "its result is needed in too many places to compute it in each";
  if (has_sum(node) && !is_epilogue_of(node))
    return "what uses this matmul repeats, slices or reduces its result, or has a matmul of its own";
  for (int use = state.first_use; use != kAbsent; use = uses_[use].next_of_node) {
    if (fit(use)) continue;
    const Group& group = groups_[uses_[use].stage];
    if (is_costly && group.is_closed) return "what uses this reduction needs a stage to itself";
    if (is_costly && group.space.reductions == kMaxReductions)
      return "what uses this reduction has as many of them as a stage can hold";
    return is_costly ? "what uses this reduction does not run over the same rows"
                     : "what uses this cat cannot be cut between its pieces";
  }
  return "";
}

// Whether the matmul's one use can run as its epilogue. Reshapes on the way must leave its columns whole.
bool Fusion::is_epilogue_of(int node) const {
  const Use& use = uses_[nodes_[node].first_use];
  const Group& group = groups_[use.stage];
  const Dims& shape = inference_->shape(node);
  if (!group.has_room_for_product() || ops::element_count(shape) != ops::element_count(group.space.extents))
    return false;
  if (use.frame == kAbsent) return true;
  if (shape.empty() || nodes_[node].first_destination != kAbsent || find_attention(*inference_, *this, node))
    return false;
  const Use& reshape = uses_[frames_[use.frame].use];
  const ops::Window& window = frames_[use.frame].window;
  const ops::Call call = inference_->call(reshape.node);
  return reshape.frame == kAbsent && call.schema().name == "reshape" && window.sliced == shape &&
         use.axes == ops::AxisMap::shifted(shape, 0) && window.shape.back() == shape.back();
}

// Makes the stage ready to compute a reduction or a cat, if it can be.
bool Fusion::fit(int use) {
  const Use& seen = uses_[use];
  const ops::Reduction* reduction = folding(seen.node);
  const ops::Join* join = inference_->join(seen.node);
  if (reduction == nullptr && (join == nullptr || join->pieces.size() == 1)) return true;
  Group& group = groups_[seen.stage];
  if (seen.frame != kAbsent || group.product != kAbsent) return false;
  return reduction != nullptr ? !group.is_closed && group.space.fit(*reduction, seen.axes)
                              : group.space.cut(seen.axes[join->dim]);
}

// Makes a use part of its stage's program, and asks for its operands.
void Fusion::compute(int use) {
  const int node = uses_[use].node;
  const int stage = uses_[use].stage;
  uses_[use].next_computed = std::exchange(groups_[stage].first_computed, use);
  if (inference_->join(node) != nullptr) return compute_pieces(use);
  const ops::Call call = inference_->call(node);
  if (const ops::Window* window = inference_->window(node)) {
    uses_[use].operands[0] = static_cast<int>(frames_.size());
    return add_frame(use, std::get<ops::Ref>(call[0]).node, *window);
  }
  const ops::Operator& op = *inference_->node(node).op;
  const ops::Reduction* reduction = inference_->reduction(node);
  const std::size_t rank = inference_->shape(node).size();
  for (std::size_t i = 0; i < call.size(); ++i) {
    int operand = kAbsent;
    if (is_read(node, i)) {
      const ops::AxisMap axes =
          i == 0 && reduction != nullptr
              ? groups_[stage].space.operand_axes(*reduction, uses_[use].axes)
              : ops::operand_axes(op, call, i, rank).then(uses_[use].axes, call.rank(i));
      operand = use_of(inference_->source(std::get<ops::Ref>(call[i]).node, axes), stage, uses_[use].frame);
    }
    uses_[use].operands[i] = operand;
  }
  if (has_sum(node)) bind_factors(use);
}

// Each piece is seen as if it went on through the whole cat, and the stage is cut where it does not.
void Fusion::compute_pieces(int use) {
  const ops::Join& join = *inference_->join(uses_[use].node);
  const Dims& shape = inference_->shape(uses_[use].node);
  uses_[use].operands[0] = static_cast<int>(frames_.size());
  for (const ops::Join::Piece& piece : join.pieces) {
    add_frame(use, piece.node, {shape, shape, join.dim, -piece.begin});
    if (join.pieces.size() > 1)
      std::tie(frames_.back().begin, frames_.back().end) = std::pair(piece.begin, piece.end);
  }
}

void Fusion::bind_factors(int use) {
  const int node = uses_[use].node;
  Group& group = groups_[uses_[use].stage];
  group.product = use;
  group.attention = find_attention(*inference_, *this, node);
  if (group.attention) {
    for (std::size_t i = 0; const Source& operand : group.attention->operands) {
      NodeState& state = nodes_[operand.node];
      (i++ < Attention::kScoreInputs ? state.is_factor : state.is_viewed) = true;
    }
    return;
  }
  const ops::Call call = inference_->call(node);
  for (const std::size_t factor : inference_->contraction(node).factors)
    nodes_[inference_->source(std::get<ops::Ref>(call[factor]).node, {}).node].is_factor = true;
}

int Fusion::use_of(const Source& source, int stage, int frame) {
  int& bucket = buckets_[bucket_of(mix(source.axes.hash(), source.node, stage, frame), buckets_.size())];
  for (int id = bucket; id != kAbsent; id = uses_[id].next_in_bucket) {
    const Use& use = uses_[id];
    if (use.node == source.node && use.stage == stage && use.frame == frame && use.axes == source.axes)
      return id;
  }
  const auto id = static_cast<int>(uses_.size());
  NodeState& state = nodes_[source.node];
  ++state.use_count;
  uses_.push_back({.node = source.node,
                   .stage = stage,
                   .frame = frame,
                   .axes = source.axes,
                   .next_of_node = std::exchange(state.first_use, id),
                   .next_in_bucket = std::exchange(bucket, id)});
  return id;
}

void Fusion::add_frame(int use, int operand, const ops::Window& window) {
  const Source source = inference_->source(operand, ops::AxisMap::shifted(inference_->shape(operand), 0));
  Frame frame{use, use_of(source, uses_[use].stage, static_cast<int>(frames_.size())), window};
  if (const int outer = uses_[use].frame; outer != kAbsent)
    std::tie(frame.begin, frame.end) = std::pair(frames_[outer].begin, frames_[outer].end);
  frames_.push_back(frame);
}

}  // namespace shapejit::graph
