// How attention is cut up: queries into panels, and keys into blocks and segments.
#include "plan/attention/planner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <utility>
#include <vector>

#include "kernels/matmul/sums.hpp"
#include "plan/attention/tiles.hpp"

namespace shapejit::plan {
namespace {

using kernels::divide_up;
using kernels::round_up;
using parts::Attention;

// Up to this many queries would leave too many lanes idle.
constexpr std::int64_t kFewQueries = 12;
// A causal panel computes half a square of scores in vain, so it takes at most this part of the queries.
constexpr std::int64_t kCausalPanels = 16;
constexpr std::int64_t kStreamedBlockKeys = 512;
constexpr std::int64_t kWholeTiles = 16;  // keys
// With fewer heads than this, threads could run short of work, so the keys are divided as well.
constexpr std::int64_t kPlentyOfHeads = 32;
// Starting and joining a segment of this many keys adds about 1% to it.
constexpr std::int64_t kLeastSegmentKeys = 512;

// In a large cache that is laid out by key and then by head, one head alone would use a little of each page.
bool heads_lie_side_by_side(const Heads& heads) {
  constexpr std::int64_t kHalfPageBytes = 2048;
  constexpr std::int64_t kFewKeys =
      128;  // whose pages stay mapped, and whose lines cached, from head to head
  const std::int64_t key_stride = std::abs(heads.loops.operands[Attention::kKey].strides[Heads::kKeys]);
  const std::int64_t head_stride = std::abs(heads.stride_between(Attention::kKey));
  return head_stride != 0 && head_stride < key_stride && key_stride > kHalfPageBytes &&
         heads.extent(Heads::kKeys) > kFewKeys;
}

std::int64_t bytes_of_key(const Heads& heads) {
  return heads.extent(Heads::kDepth) * size_of(heads.loops.operands[Attention::kKey].dtype);
}

// On a Zen, from keys that lie apart, prefetches that go as far as for keys that abut take a third longer.
std::int64_t stream_ahead_bytes(const Heads& heads, const Machine& machine) {
  if (!machine.zen) return 2048;
  const bool abut = heads.loops.operands[Attention::kKey].strides[Heads::kKeys] == bytes_of_key(heads);
  return abut ? 4096 : 1024;
}

// When heads take turns, each key is a stream through memory, and the processor follows about so many.
std::int64_t keys_in_turn(const Heads& heads, const Machine& machine) {
  constexpr std::int64_t kLongKeyBytes = 512;
  return machine.zen && bytes_of_key(heads) >= kLongKeyBytes ? 8 : 16;
}

// The keys in a stretch, or 0 if one would hold them all. A panel's sums take an addition for each block or
// turn. With very many of those, stretches grow, so that they are no more numerous than the additions in
// each.
std::int64_t keys_in_stretch(const Heads& heads, const Paneling& paneling, const Machine& machine) {
  std::int64_t keys_each = Paneling::kUsualBlockKeys;
  if (paneling.streams())
    keys_each = heads_lie_side_by_side(heads) ? keys_in_turn(heads, machine) : kStreamedBlockKeys;
  const std::int64_t additions = divide_up(heads.extent(Heads::kKeys), keys_each);
  if (additions <= kernels::kLongestChain) return 0;
  const auto balanced = static_cast<std::int64_t>(std::sqrt(static_cast<double>(additions)));
  return keys_each * std::max<std::int64_t>(kernels::kLongestChain, balanced);
}

// Whether vectors can be loaded from the keys and the values, along one dimension or the other.
bool has_dense_factors(const Heads& heads) {
  return std::ranges::all_of(std::array{Attention::kKey, Attention::kValue}, [&](Attention::Role role) {
    const kernels::Operand& factor = heads.loops.operands[role];
    return std::ranges::count(factor.strides, size_of(factor.dtype)) > 0;
  });
}

Paneling divide_queries(const Heads& heads, bool causal, int lanes, const Machine& machine) {
  const std::int64_t queries = heads.extent(Heads::kQueries);
  Paneling result{.whole_panels = 1, .causal = causal};
  if (queries <= kFewQueries) {
    result.panels.push_back({.queries = queries, .keys_along_lanes = true});
    result.most_block_keys = kStreamedBlockKeys;
    result.ahead_bytes = stream_ahead_bytes(heads, machine);
    result.ahead_to_l1 = !machine.zen;
  } else {
    // The queries of a last vector that would be half empty get a panel of their own.
    const std::int64_t few = queries % lanes <= lanes / 2 && has_dense_factors(heads) ? queries % lanes : 0;
    const std::int64_t many = queries - few;
    const std::int64_t vectors = std::clamp<std::int64_t>(causal ? queries / kCausalPanels / lanes : queries,
                                                          1, panel_vectors(machine.target));
    const std::int64_t width = std::min(many, vectors * lanes);
    result.whole_panels = many / width;
    result.panels.push_back({.queries = width});
    if (many % width > 0) result.panels.push_back({many - many % width, many % width});
    if (few > 0) result.panels.push_back({many, few, true});
    result.most_block_keys = Paneling::kUsualBlockKeys * 3 / 2;
    result.prefetches_scattered_queries = machine.zen;
  }
  result.joins_segments = !causal && result.panels_in_head() == 1 && heads.outer.points() < kPlentyOfHeads;
  result.joins_stretches = keys_in_stretch(heads, result, machine) != 0;
  return result;
}

double estimate_attention(const Heads& heads, const AttentionKernels& kernels, const Machine& machine) {
  constexpr double kVectorsPerNanosecond = 4;
  constexpr double kSoftmaxOperations = 20;  // for each score
  constexpr double kLeastQueries = 3;        // reading a key takes as long as using it this often
  const auto extent = [&](Heads::Dim dim) { return static_cast<double>(heads.extent(dim)); };
  const double operations = static_cast<double>(heads.outer.points()) *
                            std::max(extent(Heads::kQueries), kLeastQueries) * extent(Heads::kKeys) *
                            (extent(Heads::kDepth) + extent(Heads::kColumns) + kSoftmaxOperations) /
                            (kernels.causal ? 2 : 1);
  if (machine.target.isa == x86::Isa::kNone) return 3 * operations;
  const double streamed_bytes = static_cast<double>(heads.outer.points()) * extent(Heads::kKeys) *
                                (extent(Heads::kDepth) + extent(Heads::kColumns)) *
                                size_of(heads.loops.operands[Attention::kKey].dtype);
  return std::max(operations / kernels.lanes / kVectorsPerNanosecond,
                  machine.nanoseconds_to_move(streamed_bytes));
}

// A causal panel's diagonal must lie within one block. Otherwise blocks are of nearly one size.
std::int64_t keys_in_block(const Paneling& paneling, std::int64_t segment_keys) {
  constexpr std::int64_t kUsual = Paneling::kUsualBlockKeys;
  if (paneling.streams()) return paneling.most_block_keys;
  if (paneling.causal) return round_up(kUsual, paneling.panels.front().queries);
  const std::int64_t blocks = std::max<std::int64_t>(1, (segment_keys + kUsual / 2) / kUsual);
  return round_up(divide_up(segment_keys, blocks), kWholeTiles);
}

KeyBlocking divide_keys(const Heads& heads, const AttentionKernels& kernels, const Machine& machine) {
  const std::int64_t keys = heads.extent(Heads::kKeys);
  KeyBlocking result{.keys = keys, .segment_keys = keys};
  if (kernels.joins_segments) {
    const std::int64_t wanted = std::clamp<std::int64_t>(keys / kLeastSegmentKeys, 1,
                                                         divide_up(kPlentyOfHeads, heads.outer.points()));
    const auto segments = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(wanted)));
    result.segment_keys = round_up(divide_up(keys, segments), kWholeTiles);
  }
  // A group takes a quarter of the second-level cache, for its panels or for what its heads prefetch.
  const auto group_of = [&](std::int64_t panels, std::int64_t bytes_each) {
    return std::clamp<std::int64_t>(machine.l2_bytes / 4 / bytes_each, 1,
                                    std::min<std::int64_t>(panels, AttentionPlan::kMostGroupPanels));
  };
  result.group_panels = group_of(kernels.panels_in_head(), kernels.panel_bytes);
  if (kernels.streams() && heads_lie_side_by_side(heads)) {
    result.group_panels = group_of(heads.outer.points(), 2 * kernels.ahead_bytes);
    result.turn_keys = keys_in_turn(heads, machine);
  }
  result.block_keys = keys_in_block(kernels, result.segment_keys);
  result.stretch_keys = round_up(keys_in_stretch(heads, kernels, machine), result.block_keys);
  return result;
}

bool keys_stand_alone(const parts::Stage& stage, const Attention& attention) {
  const auto counts_heads = [&](std::int64_t sharing) {
    return attention.head_axis >= 0 && stage.extents[attention.head_axis] / sharing == attention.keys;
  };
  return attention.causal_axis < 0 && attention.keys > 1 && attention.keys != attention.depth &&
         std::ranges::count(stage.extents, attention.keys) == 0 && !counts_heads(attention.heads_per_key) &&
         !counts_heads(attention.heads_per_value);
}

}  // namespace

bool attends_in_order(const parts::Stage& stage) {
  const auto heads_of = [](const parts::Stage& each) {
    return find_heads(each, each.attention.value());  // NOLINT(bugprone-unchecked-optional-access)
  };
  const Heads heads = heads_of(stage);
  const Heads alone = heads_of(stage.sums.front().alone);
  const auto of_attention = [](const Heads& each) {
    return std::span(each.loops.operands).first(each.epilogue);
  };
  return heads.loops.extents == alone.loops.extents &&
         heads_lie_side_by_side(heads) == heads_lie_side_by_side(alone) &&
         std::ranges::equal(of_attention(heads), of_attention(alone), {}, &kernels::Operand::strides,
                            &kernels::Operand::strides);
}

AttentionPlan plan_attention(const parts::Stage& stage, const Machine& machine, Fit fit) {
  const Attention& attention = stage.attention.value();  // NOLINT(bugprone-unchecked-optional-access)
  const int lanes = machine.target.vector_bytes() / size_of(stage.program.inputs[0]);
  AttentionPlan plan{find_heads(stage, attention)};
  plan.kernels = describe_attention(stage, attention, plan.heads,
                                    divide_queries(plan.heads, attention.causal_axis >= 0, lanes, machine),
                                    machine.target, fit);
  plan.blocking = divide_keys(plan.heads, plan.kernels, machine);
  plan.nanoseconds = estimate_attention(plan.heads, plan.kernels, machine);
  plan.may_grow = plan.kernels.length == 0 && keys_stand_alone(stage, attention);
  return plan;
}

std::optional<AttentionPlan> grow_attention(const AttentionPlan& earlier, const Growth& growth,
                                            const Machine& machine) {
  AttentionPlan plan = earlier;
  Heads& heads = plan.heads;
  heads.loops.extents[Heads::kKeys] = growth.to;
  for (int i = 0; i < heads.epilogue; ++i) {
    kernels::Operand& outer = heads.outer.operands[i];
    if (growth.least_stretched[outer.slot] == 0) continue;
    if (outer.offset != 0) return std::nullopt;
    for (std::int64_t& stride : outer.strides) stride = growth.stride(outer.slot, stride);
    // Of the strides within a head, kernels leave only one to the runner.
    std::vector<std::int64_t>& strides = heads.loops.operands[i].strides;
    for (int dim = 0; dim < Heads::kDims; ++dim) {
      const std::int64_t stride = growth.stride(outer.slot, strides[dim]);
      const bool is_free = dim == Heads::kQueries && i >= Attention::kScoreInputs &&
                           plan.kernels.panels.front().scores_by_query;
      if (std::exchange(strides[dim], stride) != stride && !is_free) return std::nullopt;
    }
  }

  plan.blocking = divide_keys(heads, plan.kernels, machine);
  if (plan.blocking.stretch_keys != 0 && !plan.kernels.joins_stretches) return std::nullopt;
  plan.nanoseconds = estimate_attention(heads, plan.kernels, machine);
  return plan;
}

std::string AttentionPlan::explain() const {
  const auto extent = [&](Heads::Dim dim) { return std::to_string(heads.extent(dim)); };
  std::string text = "attention, collapsed to heads " + list_text(heads.outer.extents) + " of " +
                     extent(Heads::kQueries) + " queries and " + extent(Heads::kKeys) +
                     " keys, with a depth of " + extent(Heads::kDepth) + " and " + extent(Heads::kColumns) +
                     " columns\nstrategy: an online softmax over blocks of up to " +
                     std::to_string(blocking.block_keys) + " keys" +
                     (blocking.interleaves_heads() ? ", for several heads in turn" : "") +
                     (kernels.causal ? ", which skips keys past the diagonal" : "") + "\n";
  for (const Panel& panel : kernels.panels) {
    text += std::to_string(panel.first_query == 0 ? kernels.whole_panels : 1) + " panel(s) of " +
            std::to_string(panel.queries) + " queries, with the " +
            (panel.keys_along_lanes ? "keys" : "queries") + " along the lanes\n";
  }
  return text + "threads divide the heads, the panels and " + std::to_string(blocking.segments()) +
         " segment(s) of the keys\nscratch: " + std::to_string(thread_bytes()) +
         " bytes for each thread, and " + std::to_string(segment_bytes()) + " for the segments\n";
}

}  // namespace shapejit::plan
