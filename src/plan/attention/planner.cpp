// How attention is cut up: queries into panels, and keys into blocks and segments.
#include "plan/attention/planner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include "ir/passes.hpp"
#include "ir/powers_of_two.hpp"
#include "kernels/matmul/sum_blocks.hpp"
#include "plan/attention/kernels.hpp"
#include "plan/attention/tiles.hpp"
#include "plan/units.hpp"

namespace shapejit::plan {
namespace {

using graph::Attention;
using kernels::divide_up;
using kernels::round_up;

// Up to this many queries would leave too many lanes idle.
constexpr std::int64_t kFewQueries = 12;
// A causal panel computes half a square of scores in vain, so it takes at most this part of the queries.
constexpr std::int64_t kCausalPanels = 16;
constexpr std::int64_t kStreamedBlockKeys = 512;
constexpr std::int64_t kWholeTiles = 16;  // keys
// With fewer heads than this, threads could run short of work, so the keys are divided as well.
constexpr std::int64_t kPlentyOfHeads = 32;
// Starting and joining a segment of this many keys adds about 1% to it, or 2% in long work.
constexpr std::int64_t kLeastSegmentKeys = 512;
constexpr std::int64_t kLeastKeysBesideFewQueries = 256;
constexpr std::int64_t kLeastKeysBesideAPanel = 512;
// One thread joins all the segments of a panel.
constexpr std::int64_t kMostKeySegments = 64;

// In a large cache that is laid out by key and then by head, one head alone would use a little of each page.
bool heads_lie_side_by_side(const Heads& heads) {
  constexpr std::int64_t kHalfPageBytes = 2048;
  // The pages of so few stay mapped, and their lines cached, from head to head.
  constexpr std::int64_t kFewKeys = 128;
  const std::int64_t key_stride = std::abs(heads.loops.operands[Attention::kKey].strides[Heads::kKeys]);
  const std::int64_t head_stride = std::abs(heads.stride_between(Attention::kKey));
  return head_stride != 0 && head_stride < key_stride && key_stride > kHalfPageBytes &&
         heads.extent(Heads::kKeys) > kFewKeys;
}

std::int64_t bytes_of_key(const Heads& heads) {
  return heads.extent(Heads::kDepth) * size_of(heads.loops.operands[Attention::kKey].dtype);
}

std::int64_t stream_ahead_bytes(const Heads& heads, const Machine& machine) {
  const bool abut = heads.loops.operands[Attention::kKey].strides[Heads::kKeys] == bytes_of_key(heads);
  const AttentionFetching& core = machine.core->attention;
  return abut ? core.bytes_ahead_of_dense_keys : core.bytes_ahead_of_spaced_keys;
}

// When heads take turns, each key is a stream through memory, and the processor follows about so many.
std::int64_t keys_in_turn(const Heads& heads, const Machine& machine) {
  constexpr std::int64_t kLongKeyBytes = 512;
  return bytes_of_key(heads) >= kLongKeyBytes ? machine.core->attention.long_keys_in_turn : 16;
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
    const Strided& factor = heads.loops.operands[role];
    return std::count(factor.strides.begin(), factor.strides.begin() + Heads::kDims, size_of(factor.dtype)) >
           0;
  });
}

double estimate_attention(const Heads& heads, bool causal, int lanes, const Machine& machine) {
  constexpr double kVectorsPerNanosecond = 4;
  constexpr double kSoftmaxOperations = 20;  // for each score
  constexpr double kLeastQueries = 3;        // reading a key takes as long as using it this often
  const auto extent = [&](Heads::Dim dim) { return static_cast<double>(heads.extent(dim)); };
  const double operations = static_cast<double>(heads.count()) *
                            std::max(extent(Heads::kQueries), kLeastQueries) * extent(Heads::kKeys) *
                            (extent(Heads::kDepth) + extent(Heads::kColumns) + kSoftmaxOperations) /
                            (causal ? 2 : 1);
  if (machine.target.isa == x86::Isa::kNone) return 3 * operations;
  const double streamed_bytes = static_cast<double>(heads.count()) * extent(Heads::kKeys) *
                                (extent(Heads::kDepth) + extent(Heads::kColumns)) *
                                size_of(heads.loops.operands[Attention::kKey].dtype);
  return std::max(operations / lanes / kVectorsPerNanosecond, machine.nanoseconds_to_move(streamed_bytes));
}

// That long work needs, where its queries cannot give all threads an even share.
std::int64_t segments_of_long_work(const Heads& heads, const Paneling& paneling, int lanes) {
  constexpr std::int64_t kEnoughVectors = kPiecesOfLongWork / 2;
  constexpr std::int64_t kEnoughCausalPanels = kPiecesOfLongWork / 4;  // they come in all sizes
  const std::int64_t panels = heads.count() * paneling.panels_in_head();
  const std::int64_t keys = heads.extent(Heads::kKeys);
  const std::int64_t wanted = std::min(divide_up(kPiecesOfLongWork, panels), kMostKeySegments);
  if (paneling.streams())
    return paneling.causal ? 1 : std::clamp<std::int64_t>(keys / kLeastKeysBesideFewQueries, 1, wanted);
  const std::int64_t vectors = heads.count() * divide_up(heads.extent(Heads::kQueries), lanes);
  if (paneling.causal ? panels >= kEnoughCausalPanels : vectors >= kEnoughVectors) return 1;
  // Segments leave no narrow panels, so fewer than a panel has vectors would be a loss.
  const std::int64_t segments = std::min(keys / kLeastKeysBesideAPanel, wanted);
  return segments > (paneling.causal ? 1 : vectors / panels) ? segments : 1;
}

Paneling divide_queries(const Heads& heads, bool causal, int lanes, bool is_long, const Machine& machine) {
  const std::int64_t queries = heads.extent(Heads::kQueries);
  Paneling result{.whole_panels = 1, .causal = causal};
  if (queries <= kFewQueries) {
    result.panels.push_back({.queries = queries, .keys_along_lanes = true});
    result.most_block_keys = kStreamedBlockKeys;
    result.ahead_bytes = stream_ahead_bytes(heads, machine);
    result.ahead_to_l1 = machine.core->attention.to_l1;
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
    result.prefetches_scattered_queries = machine.core->attention.prefetches_scattered_queries;
  }
  result.joins_segments = !causal && result.panels_in_head() == 1 && heads.count() < kPlentyOfHeads;
  const bool has_long_segments = is_long && segments_of_long_work(heads, result, lanes) > 1;
  result.joins_segments = result.joins_segments || has_long_segments;
  // A causal panel's width decides which hidden values it multiplies by zero.
  const bool may_be_cut = !causal && !result.streams() && result.panels.front().queries % lanes == 0 &&
                          result.panels.front().queries > lanes;
  result.has_narrow_panel =
      is_long && may_be_cut && !has_long_segments && heads.count() * result.whole_panels < kPiecesOfLongWork;
  if (result.has_narrow_panel) result.panels.push_back({.queries = lanes});
  result.joins_stretches = keys_in_stretch(heads, result, machine) != 0;
  return result;
}

// A causal panel's diagonal must lie within one block. Otherwise blocks are of nearly one size.
std::int64_t keys_in_block(const Paneling& paneling, std::int64_t segment_keys) {
  constexpr std::int64_t kUsual = Paneling::kUsualBlockKeys;
  if (paneling.streams()) return paneling.most_block_keys;
  if (paneling.causal) return round_up(kUsual, paneling.panels.front().queries);
  const std::int64_t blocks = std::max<std::int64_t>(1, (segment_keys + kUsual / 2) / kUsual);
  return round_up(divide_up(segment_keys, blocks), kWholeTiles);
}

std::int64_t count_key_segments(const Heads& heads, const AttentionKernels& kernels, bool is_long) {
  if (!kernels.joins_segments) return 1;
  const std::int64_t of_long_work = is_long ? segments_of_long_work(heads, kernels, kernels.lanes) : 1;
  if (of_long_work > 1) return of_long_work;
  const std::int64_t wanted = std::clamp<std::int64_t>(heads.extent(Heads::kKeys) / kLeastSegmentKeys, 1,
                                                       divide_up(kPlentyOfHeads, heads.count()));
  return power_of_two_at_most(wanted);
}

KeyBlocking divide_keys(const Heads& heads, const AttentionKernels& kernels, bool is_long,
                        const Machine& machine) {
  const std::int64_t keys = heads.extent(Heads::kKeys);
  KeyBlocking result{.keys = keys, .segment_keys = keys};
  if (kernels.joins_segments) {
    result.segment_keys = round_up(divide_up(keys, count_key_segments(heads, kernels, is_long)),
                                   kernels.causal ? keys_in_block(kernels, keys) : kWholeTiles);
  }
  // A group takes a quarter of the second-level cache, for its panels or for what its heads prefetch.
  const auto group_of = [&](std::int64_t panels, std::int64_t bytes_each) {
    return std::clamp<std::int64_t>(machine.l2_bytes / 4 / bytes_each, 1,
                                    std::min<std::int64_t>(panels, AttentionBlocks::kMostGroupPanels));
  };
  result.group_panels = group_of(kernels.panels_in_head(), kernels.panel_bytes);
  if (kernels.streams() && heads_lie_side_by_side(heads)) {
    result.group_panels = group_of(heads.count(), 2 * kernels.ahead_bytes);
    result.turn_keys = keys_in_turn(heads, machine);
  }
  result.block_keys = keys_in_block(kernels, result.segment_keys);
  result.stretch_keys = round_up(keys_in_stretch(heads, kernels, machine), result.block_keys);
  return result;
}

std::string explain_attention(const Heads& heads, const StagePlan& plan) {
  const Launch& launch = plan.steps.front().launch;
  const auto& [kernels, blocking] = std::get<AttentionBlocks>(launch.work);
  std::string text = fmt::format(
      "attention, collapsed to heads {} of {} queries and {} keys, with a depth of {} and {} columns\n"
      "strategy: an online softmax over blocks of up to {} keys{}{}\n",
      launch.bindings.outer_extents, heads.extent(Heads::kQueries), heads.extent(Heads::kKeys),
      heads.extent(Heads::kDepth), heads.extent(Heads::kColumns), blocking.block_keys,
      blocking.interleaves_heads() ? ", for several heads in turn" : "",
      kernels->causal ? ", which skips keys past the diagonal" : "");
  for (const Panel& panel : std::span(kernels->panels).first(kernels->kinds_in_head())) {
    text += fmt::format("{} panel(s) of {} queries, with the {} along the lanes\n",
                        panel.first_query == 0 ? kernels->whole_panels : 1, panel.queries,
                        panel.keys_along_lanes ? "keys" : "queries");
  }
  return fmt::format(
      "{}threads divide the heads, the panels and {} segment(s) of the keys\n"
      "scratch: {} bytes for each thread, and {} for the segments\n",
      text, blocking.segments(), launch.scratch_bytes, plan.shared_bytes);
}

// The usual scale follows from the depth. So where that changes, the constants that the sum is multiplied by
// become further inputs of the score.
ir::Program with_scales_as_inputs(ir::Program score, Heads& heads, std::vector<std::uint64_t>& constants) {
  for (const ir::Instruction& each : score.instructions) {
    if (each.op != ir::Op::kMul || score.instructions[each.args[0]].op != ir::Op::kInput) continue;
    const ir::Instruction& scale = score.instructions[each.args[1]];
    if (scale.op != ir::Op::kConstant) continue;

    const Strided operand{Bindings::kConstants, ir::storage_type(scale.type),
                          std::vector<Amount>(heads.loops.rank()), std::span(constants).size_bytes()};
    heads.loops.operands.insert(heads.loops.operands.begin() + heads.epilogue++, operand);
    ++heads.output;
    constants.push_back(ir::make_input(score, each.args[1]));
  }
  return score;
}

// 0, 1, 2 ... as i32, two to a word.
std::vector<std::uint64_t> counting_table() {
  std::vector<std::uint64_t> words;
  for (std::uint64_t i = 0; i < Paneling::kMostQueries; i += 2) words.push_back(i | (i + 1) << 32U);
  return words;
}

void bind_attention(const Heads& heads, LaunchBuilder& builder) {
  builder.set_loops(heads.loops, Heads::kDims);
  for (int slot = 0; slot < AttentionKernels::kOperands; ++slot)
    builder.bind({slot == AttentionKernels::kCounting ? Bindings::kConstants : Bindings::kScratch});
  for (const Strided& operand : heads.loops.operands) builder.bind(operand);
}

}  // namespace

std::vector<int> sums_out_of_order(const graph::Stage& stage, const Attention& /*body*/,
                                   const x86::Target& /*target*/) {
  const graph::Sum& sum = stage.sums.front();
  const Heads heads = find_heads(stage, loops_of(stage));
  const Heads alone = find_heads(sum.alone, loops_of(sum.alone));
  const auto same = [](const std::vector<Amount>& a, const std::vector<Amount>& b) {
    return std::equal(a.begin(), a.begin() + Heads::kDims, b.begin());
  };
  bool in_order = same(heads.loops.extents, alone.loops.extents) &&
                  heads_lie_side_by_side(heads) == heads_lie_side_by_side(alone);
  for (int i = 0; i < heads.epilogue; ++i)
    in_order &= same(heads.loops.operands[i].strides, alone.loops.operands[i].strides);
  return in_order ? std::vector<int>() : std::vector{sum.node};
}

StagePlan plan_body(const graph::Stage& stage, const Attention& body, const Loops& loops,
                    const Context& context) {
  const Machine& machine = context.machine;
  Heads heads = find_heads(stage, loops);
  const int lanes = machine.target.vector_bytes() / size_of(stage.program.inputs[0]);
  const bool causal = body.causal_axis >= 0;

  LaunchBuilder builder(1);
  Launch& launch = builder.launch;
  launch.nanoseconds = estimate_attention(heads, causal, lanes, machine);
  const bool is_long = launch.nanoseconds >= kLongWorkNanoseconds;
  if (causal) launch.constants = counting_table();
  ir::Program score = body.score;
  if (heads.loops.extents[Heads::kDepth].changes)
    score = with_scales_as_inputs(std::move(score), heads, launch.constants);
  AttentionBlocks work{describe_attention(stage, std::move(score), heads,
                                          divide_queries(heads, causal, lanes, is_long, machine), context,
                                          builder)};
  work.blocking = divide_keys(heads, *work.kernels, is_long, machine);
  bind_attention(heads, builder);

  const auto slot_bytes = static_cast<std::int64_t>(launch.bindings.starts.size() * sizeof(void*));
  launch.scratch_bytes =
      work.slots_offset() + round_up(work.blocking.group_panels * slot_bytes, kernels::kLineBytes);

  launch.work = work;
  StagePlan plan(std::move(launch));
  // Each panel's state after each segment.
  if (work.blocking.segments() > 1)
    plan.shared_bytes =
        work.blocking.segments() * heads.count() * work.kernels->panels_in_head() * work.kernels->panel_bytes;
  if (context.explains) {
    plan.strategy = "attention, online softmax";
    plan.explanation = explain_attention(heads, plan);
  }
  return plan;
}

}  // namespace shapejit::plan
