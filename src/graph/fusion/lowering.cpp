#include "graph/fusion/lowering.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/fold.hpp"
#include "ops/attention.hpp"
#include "ops/promotion.hpp"

namespace shapejit::graph {
namespace {

constexpr std::size_t kMaxLabelLength = 48;  // characters; labels end up in file and symbol names
// Equally long pieces of a cat share one pass, as the halves of a rotary embedding do, until they would be
// more streams of memory than the processor follows.
constexpr std::size_t kMostPartsInStage = 4;

// Cuts a group at the joints of all its cats. A group without any is one part.
ops::SmallVector<Range, kMostPartsInStage> parts_of(const Group& group, const TypedGraph& graph,
                                                    const Grouping& grouping) {
  ops::SmallVector<std::int64_t, 8> cuts;
  cuts.push_back(0);
  cuts.push_back(group.space.cut_axis != kAbsent ? group.space.extents[group.space.cut_axis] : 1);
  for (const int use : group.computed) {
    if (const auto* join = graph[grouping.uses[use].node].as<ops::Join>())
      for (const ops::Join::Piece& piece : join->pieces) cuts.push_back(piece.begin);
  }
  std::ranges::sort(cuts);
  ops::SmallVector<Range, kMostPartsInStage> parts;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    if (cuts[i] > cuts[i - 1]) parts.push_back({cuts[i - 1], cuts[i]});
  }
  return parts;
}

bool share_a_stage(std::span<const Range> parts) {
  const auto differ = [](Range a, Range b) { return a.end - a.begin != b.end - b.begin; };
  return parts.size() <= kMostPartsInStage && std::ranges::adjacent_find(parts, differ) == parts.end();
}

// Completes an access to a tensor with these strides, which the stage sees through `map`.
Access walk(Access access, const Dims& strides, const ops::IndexMap& map, const Stage& stage) {
  access.strides.resize(stage.extents.size());
  for (const auto [dim, axis, multiple] : map.terms())
    (axis == ops::IndexMap::kNoAxis ? access.offset : access.strides[axis]) += multiple * strides[dim];
  return access;
}

// Lowers some parts of a group, which have one length, side by side into one stage.
class StageLowering {
 public:
  // `values` has room for every use, and holds no value before or after.
  StageLowering(const TypedGraph& graph, const Grouping& grouping, const Request& request, const Group& group,
                std::span<ops::TypedValue> values, Stage& stage)
      : graph_(graph),
        grouping_(grouping),
        request_(request),
        group_(group),
        values_(values),
        stage_(stage) {}

  void run(std::span<const Range> parts) {
    stage_.boundary = group_.boundary;
    stage_.extents.reserve(group_.space.extents.size() + 2);
    stage_.extents.assign(group_.space.extents.begin(), group_.space.extents.end());
    if (cut_axis_ != kAbsent) stage_.extents[cut_axis_] = parts[0].end - parts[0].begin;
    if (group_.space.reduced.any()) stage_.body = Reduction{group_.space.reduced};
    if (group_.product != kAbsent) declare_sum();
    for (const Range& part : parts) lower_part(part.begin);
    for (const Fold& fold : folds_) builder_.output(fold.term, ir::storage_type(fold.term.type()));
    stage_.program = builder_.finish();
    bind_inputs();
    for (const Range& part : parts) {
      for (const auto& [use, to] : group_.stores)
        stage_.writes.push_back(walk_part({to.buffer, to.dtype}, to.strides, use, part.begin));
    }
    if (stage_.label.empty()) stage_.label = "copy";
  }

 private:
  // What an input of the program stands for: a load, the group's product, or the total of a fold.
  struct Slot {
    DType dtype;
    int use = kAbsent;
    std::int64_t part = 0;  // where along the cut axis it starts
    int fold = kAbsent;
  };

  struct Fold {
    ir::Value term;
    ir::Value total;
  };

  ir::Value declare(const Slot& slot) { return builder_.input(slots_.emplace_back(slot).dtype); }

  void declare_sum() {
    const int node = grouping_.uses[group_.product].node;
    const work::Matmul& matmul = *graph_[node].product();
    if (matmul.attention && !ops::is_attention(graph_.op(node))) stage_.label = "matmul+softmax";
    sum_ = ops::typed(declare({matmul.parts.sum_dtype(), group_.product}), matmul.parts.sum_dtype());
  }

  void lower_part(std::int64_t part) {
    const bool extends_label = std::exchange(part_, part) == kAbsent;
    for (const int id : group_.computed | std::views::reverse) {
      const Use& use = grouping_.uses[id];
      if (!is_in_part(use)) continue;
      if (extends_label && graph_[use.node].as<work::View>() == nullptr)
        stage_.label = join_labels(std::move(stage_.label), graph_.operator_name(use.node));
      values_[id] = compute(use);
    }
    for (const auto& [use, to] : group_.stores) {
      const bool keeps_every_bit = to.buffer >= request_.first_temporary() && !ops::is_half(to.dtype);
      builder_.output((keeps_every_bit ? ops::promote_to : ops::cast)(value_of(use), to.dtype).unnarrowed,
                      to.dtype);
    }
    for (const int use : group_.computed) values_[use] = {};
    for (const Slot& slot : slots_) {
      if (slot.use != kAbsent) values_[slot.use] = {};
    }
  }

  bool is_in_part(const Use& use) const { return use.range.begin <= part_ && part_ < use.range.end; }

  // What the stage has not computed is loaded when it is first needed, which keeps few registers busy.
  const ops::TypedValue& value_of(int use) {
    if (values_[use].value.valid()) return values_[use];
    const int node = grouping_.uses[use].node;
    return values_[use] =
               ops::typed(declare({graph_.loaded_dtype(node), use, part_}), graph_.layout(node).dtype);
  }

  ops::TypedValue compute(const Use& use) {
    if (graph_[use.node].as<work::View>() != nullptr || graph_[use.node].as<ops::Join>() != nullptr) {
      const auto is_shown = [&](int operand) { return is_in_part(grouping_.uses[operand]); };
      const ops::TypedValue& piece = value_of(*std::ranges::find_if(use.operands, is_shown));
      const DType dtype = graph_.layout(use.node).dtype;
      return piece.dtype == dtype ? piece : ops::cast(piece, dtype);
    }
    ops::SmallVector<ops::TypedValue, 4> operands;
    for (const int operand : use.operands) operands.push_back(value_of(operand));
    return graph_.lower(builder_, use.node, operands, sum_,
                        [&](ir::Op op, ir::Value term) { return total_of(use, op, term); });
  }

  ir::Value total_of(const Use& use, ir::Op op, ir::Value term) {
    if (ir::depends_on_order(op, term.type()) && std::ranges::count(stage_.sums, use.node, &Sum::node) == 0) {
      stage_.sums.push_back(row_sum_of(graph_, use.node));
      stage_.sums.back().axes = graph_[use.node].folding()->map.then(group_.space.with_rows(use.map));
    }
    std::vector<ir::Op>& known = std::get<Reduction>(stage_.body).folds;
    for (std::size_t i = 0; i < folds_.size(); ++i) {
      if (known[i] == op && folds_[i].term.id() == term.id()) return folds_[i].total;
    }
    const ir::Value total =
        declare({.dtype = ir::storage_type(term.type()), .fold = static_cast<int>(known.size())});
    known.push_back(op);
    folds_.push_back({term, total});
    return total;
  }

  // Renumbers the program's inputs as a Stage has them, and makes their reads. Constant folding may have left
  // some unused, as in pow(x, 0), and even the sum; those cost no read.
  void bind_inputs() {
    ir::Program& program = stage_.program;
    program.inputs.clear();
    stage_.reads.reserve(slots_.size() + 1);
    ops::SmallVector<ir::Instruction*, 8> totals;
    for (ir::Instruction& instruction : program.instructions) {
      if (instruction.op != ir::Op::kInput) continue;
      const Slot& slot = slots_[instruction.immediate];
      if (slot.fold != kAbsent) {
        totals.push_back(&instruction);
        continue;
      }
      if (slot.use == group_.product) {
        bind_product(grouping_.uses[slot.use]);
      } else {
        bind_load(slot);
      }
      instruction.immediate = program.inputs.size();
      program.inputs.push_back(slot.dtype);
    }
    for (ir::Instruction* total : totals)
      total->immediate = program.inputs.size() + slots_[total->immediate].fold;
    for (const ir::Output& term : std::span(program.outputs).last(folds_.size()))
      program.inputs.push_back(term.dtype);
  }

  void bind_load(const Slot& slot) {
    const int node = grouping_.uses[slot.use].node;
    stage_.reads.push_back(
        walk_part(start_of(node, false), graph_.layout(node).strides, slot.use, slot.part));
    stage_.reads.back().is_pointwise = true;
  }

  void bind_product(const Use& use) {
    bind_factors(stage_, use.node, use.map);
    if (!is_floating(sum_.dtype) || is_product_alone(use)) return;
    const ops::Layout& result = graph_.layout(use.node);
    Stage& alone = stage_.sums.emplace_back(use.node).alone;
    const ops::IndexMap identity = ops::IndexMap::identity(result.shape);
    alone.extents.reserve(result.shape.size() + 2);
    alone.extents.assign(result.shape.begin(), result.shape.end());
    bind_factors(alone, use.node, identity);
    alone.writes.push_back(walk({.dtype = result.dtype}, result.strides, identity, alone));
  }

  // Whether the stage reads only the factors, and writes only a result that is laid out as the product is.
  bool is_product_alone(const Use& use) const {
    if (use.node != group_.root || slots_.size() > 1 || group_.stores.size() > 1) return false;
    const auto& [stored, to] = group_.stores[0];
    const ops::Layout& result = graph_.layout(use.node);
    return stored == group_.product && to.dtype == result.dtype && to.strides == result.strides;
  }

  // Gives a stage the summed axes, the body and the first reads of a product or of attention.
  void bind_factors(Stage& stage, int node, ops::IndexMap map) const {
    const work::Matmul& matmul = *graph_[node].product();
    for (int sum = ops::IndexMap::kFirstSum; const std::int64_t extent : matmul.parts.sum_extents) {
      map.add(sum++, static_cast<int>(stage.extents.size()));
      stage.extents.push_back(extent);
    }
    stage.reads.reserve(matmul.factors.size());
    for (const Operand& factor : matmul.factors) {
      Access start = start_of(factor.node, stage.reads.size() < Attention::kScoreInputs);
      stage.reads.push_back(
          walk(std::move(start), graph_.layout(factor.node).strides, factor.map.then(map), stage));
    }
    stage.body = Product{static_cast<int>(matmul.parts.sum_extents.size())};
    if (!matmul.attention) return;
    Attention& attention = stage.body.emplace<Attention>(*matmul.attention);
    for (int* axis : {&attention.causal_axis, &attention.head_axis}) *axis = *axis < 0 ? -1 : map[*axis];
  }

  // Where a node that is in memory starts.
  Access start_of(int node, bool is_factor) const {
    const Home& home = grouping_.homes[graph_[node].owner];
    return {.buffer = is_factor ? home.for_products : home.for_programs,
            .dtype = is_factor ? graph_.layout(node).dtype : graph_.loaded_dtype(node),
            .offset = graph_[node].offset};
  }

  // As `walk`, for a use in the part that starts at `part`.
  Access walk_part(Access access, const Dims& strides, int use, std::int64_t part) const {
    access = walk(std::move(access), strides, grouping_.uses[use].map, stage_);
    if (cut_axis_ != kAbsent) access.offset += part * access.strides[cut_axis_];
    return access;
  }

  const TypedGraph& graph_;
  const Grouping& grouping_;
  const Request& request_;
  const Group& group_;
  std::span<ops::TypedValue> values_;
  Stage& stage_;
  ir::Builder builder_{request_.features};
  int cut_axis_ = group_.space.cut_axis;
  std::int64_t part_ = kAbsent;  // where the part that is being lowered starts
  ops::TypedValue sum_;
  ops::SmallVector<Slot, 8> slots_;  // one for each input that the builder has declared
  ops::SmallVector<Fold, 8> folds_;
};

}  // namespace

std::string join_labels(std::string first, std::string_view second) {
  constexpr std::string_view kMore = "+more";
  if (first.ends_with(kMore)) return first;
  if (first.size() + second.size() >= kMaxLabelLength) return std::move(first.append(kMore));
  return std::move(first.append(first.empty() ? "" : "+").append(second));
}

Schedule lower_groups(const TypedGraph& graph, const Grouping& grouping, const Request& request) {
  Schedule schedule{.temporaries = grouping.temporaries};
  schedule.stages.reserve(grouping.groups.size());
  ops::SmallVector<ops::TypedValue, kFewNodes> values(grouping.uses.size());
  for (const Group& group : grouping.groups | std::views::reverse) {
    const auto parts = parts_of(group, graph, grouping);
    const std::size_t count = share_a_stage(parts) ? parts.size() : 1;
    for (std::size_t first = 0; first < parts.size(); first += count) {
      Stage& stage = schedule.stages.emplace_back();
      StageLowering(graph, grouping, request, group, values, stage).run({&parts[first], count});
      if (first + count < parts.size())
        stage.boundary = "the next stage does the same for another piece of a cat";
    }
  }
  // Of two packed factors only one is read in place, and the weight usually comes last.
  for (const PackedInput& packed : request.packed | std::views::reverse)
    bind_packed_input(schedule, packed, request);
  return schedule;
}

}  // namespace shapejit::graph
