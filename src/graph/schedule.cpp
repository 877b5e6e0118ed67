// Turns the groups that Fusion chose into stages: their programs, and how they walk their buffers.
#include "graph/schedule.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <string>
#include <utility>

#include "graph/factor_casts.hpp"
#include "graph/fusion.hpp"
#include "graph/inference.hpp"
#include "graph/lowering.hpp"
#include "graph/packed_inputs.hpp"
#include "graph/row_sum.hpp"
#include "ir/builder.hpp"
#include "ir/fold.hpp"
#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

constexpr std::size_t kMaxLabelLength = 48;  // characters; labels end up in file and symbol names
// Equally long pieces of a cat share one pass, as the halves of a rotary embedding do, until they would be
// more streams of memory than the processor follows.
constexpr std::size_t kMostPartsInStage = 4;

void check_outputs(const Inference& inference, std::span<const ops::Layout> outputs) {
  const auto results = inference.graph().outputs();
  if (outputs.size() != results.size()) {
    throw Error("the function has " + std::to_string(results.size()) + " results, but the call has " +
                std::to_string(outputs.size()) + " outputs");
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const ops::Layout& result = inference.layout(results[i].node);
    const bool same_shape = outputs[i].shape == result.shape;
    if (same_shape && ops::can_cast(result.dtype, outputs[i].dtype)) continue;
    const ops::Operator* op = inference.node(results[i].node).op;
    throw Error(std::string(op != nullptr ? op->schema.name : "clone") + ": output " + std::to_string(i) +
                " is " + ops::describe(outputs[i]) + " and the result is " + ops::describe(result) +
                (same_shape ? "; only to() turns a float into an integer, or a number into a bool"
                            : "; an output must have its result's shape"));
  }
}

void extend_label(std::string& label, std::string_view name) {
  constexpr std::string_view kMore = "+more";
  if (label.ends_with(kMore)) return;
  if (label.size() + name.size() >= kMaxLabelLength) {
    label += kMore;
  } else {
    label.append(label.empty() ? "" : "+").append(name);
  }
}

// Folding can leave an input unused, as in pow(x, 0), and even the sum. `totals` lists the inputs that are
// folds, which go last.
void number_inputs(Stage& stage, std::size_t own_reads, std::size_t rank,
                   std::span<const std::size_t> totals) {
  ir::Program& program = stage.program;
  const std::size_t first_bound = own_reads > 0 ? 1 : 0;
  const std::vector<DType> dtypes = std::exchange(program.inputs, {});
  std::vector<ir::Instruction*> uses_of_totals;
  bool uses_sum = false;
  std::size_t bound = own_reads;
  for (ir::Instruction& instruction : program.instructions) {
    if (instruction.op != ir::Op::kInput) continue;
    const std::size_t old = instruction.immediate;
    const std::size_t totals_before = std::ranges::lower_bound(totals, old) - totals.begin();
    if (std::ranges::binary_search(totals, old)) {
      instruction.immediate = totals_before;
      uses_of_totals.push_back(&instruction);
      continue;
    }
    instruction.immediate = program.inputs.size();
    program.inputs.push_back(dtypes[old]);
    if (old < first_bound) {
      uses_sum = true;
    } else {
      std::swap(stage.reads[bound++], stage.reads[own_reads + old - first_bound - totals_before]);
    }
  }
  stage.reads.resize(bound);
  for (ir::Instruction* instruction : uses_of_totals) instruction->immediate += program.inputs.size();
  for (const std::size_t total : totals) program.inputs.push_back(dtypes[total]);
  if (uses_sum || first_bound == 0) return;
  stage.body = Pointwise();
  stage.extents.resize(rank);
  stage.reads.erase(stage.reads.begin(), stage.reads.begin() + static_cast<std::ptrdiff_t>(own_reads));
  for (Access& read : stage.reads) read.strides.resize(rank);
  for (Access& write : stage.writes) write.strides.resize(rank);
  stage.sums.clear();
}

// Indices of a group's cut axis at which each of its cats is in one piece.
struct Part {
  std::int64_t begin = 0;
  std::int64_t length = 0;
};

std::vector<Part> parts_of(const Group& group, const Inference& inference, const Fusion& fusion) {
  if (group.space.cut_axis == kAbsent) return {Part()};
  std::vector<std::int64_t> cuts{0, group.space.extents[group.space.cut_axis]};
  for (int use = group.first_computed; use != kAbsent; use = fusion.uses()[use].next_computed) {
    if (const ops::Join* join = inference.join(fusion.uses()[use].node)) {
      for (const ops::Join::Piece& piece : join->pieces) cuts.push_back(piece.begin);
    }
  }
  std::ranges::sort(cuts);
  std::vector<Part> parts;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    if (cuts[i] > cuts[i - 1]) parts.push_back({cuts[i - 1], cuts[i] - cuts[i - 1]});
  }
  return parts;
}

class StageEmitter {
 public:
  // `values` has room for every use, and is empty before and after.
  StageEmitter(const Inference& inference, const Fusion& fusion, ir::Features features,
               std::span<ops::TypedValue> values, Stage& stage)
      : inference_(&inference), fusion_(&fusion), values_(values), stage_(&stage), builder_(features) {}

  // The parts have one length, and are computed side by side.
  void emit(const Group& group, std::span<const Part> parts) {
    stage_->extents = to_vector(group.space.extents);
    rank_ = group.space.extents.size();
    if (group.space.reduced.any()) stage_->body = Reduction{group.space.reduced};
    stage_->boundary = group.boundary;
    cut_axis_ = group.space.cut_axis;
    if (cut_axis_ != kAbsent) stage_->extents[cut_axis_] = parts.front().length;
    if (group.product != kAbsent) bind_sum(group);
    const std::size_t own_reads = stage_->reads.size();
    for (const Part& part : parts) emit_part(group, part);
    for (const ir::Value term : terms_) builder_.output(term, ir::storage_type(term.type()));
    stage_->program = builder_.finish();
    number_inputs(*stage_, own_reads, rank_, total_inputs_);
    if (stage_->label.empty()) stage_->label = "copy";
  }

 private:
  void emit_part(const Group& group, const Part& part) {
    const auto uses = fusion_->uses();
    begin_ = part.begin;
    for (int use = group.first_computed; use != kAbsent; use = uses[use].next_computed) {
      if (uses[use].frame == kAbsent || shows(fusion_->frames()[uses[use].frame]))
        set(use, compute(uses[use]));
    }
    for (const auto& [use, access] : group.stores) {
      const bool keeps_every_bit = fusion_->is_temporary(access.buffer) && !ops::is_half(access.dtype);
      const auto convert = keeps_every_bit ? ops::promote_to : ops::cast;
      builder_.output(convert(value_of(use), access.dtype).unnarrowed, access.dtype);
      stage_->writes.push_back(in_part(access));
    }
    for (const int use : std::exchange(known_, {})) values_[use] = {};
  }

  bool shows(const Frame& frame) const { return frame.begin <= begin_ && begin_ < frame.end; }

  const ops::TypedValue& set(int use, const ops::TypedValue& value) {
    known_.push_back(use);
    return values_[use] = value;
  }

  Access in_part(Access access) const {
    while (access.strides.size() < stage_->extents.size()) access.strides.push_back(0);
    if (cut_axis_ != kAbsent) access.offset += begin_ * access.strides[cut_axis_];
    return access;
  }

  void bind_sum(const Group& group) {
    const Use& use = fusion_->uses()[group.product];
    bind_factors(group, use, *stage_);
    if (group.attention && group.attention->softmax != kAbsent) extend_label(stage_->label, "matmul+softmax");
    const Access& factor = stage_->reads[group.attention ? Attention::kValue : 0];
    const DType dtype = ir::storage_type(ir::compute_type(factor.dtype));
    sum_ = ops::typed(builder_.input(dtype), dtype);
    if (!ir::is_float(sum_.value.type())) return;

    const ops::Layout& result = inference_->layout(use.node);
    Stage& alone = stage_->sums.emplace_back(Sum{.node = use.node}).alone;
    alone.extents = to_vector(result.shape);
    bind_factors(group, {.node = use.node, .axes = ops::AxisMap::shifted(result.shape, 0)}, alone);
    alone.writes.push_back({.dtype = result.dtype, .strides = to_vector(result.strides)});
    alone.writes.back().strides.resize(alone.extents.size());
  }

  // Gives a stage its product or its attention.
  void bind_factors(const Group& group, const Use& use, Stage& stage) const {
    const std::size_t rank = stage.extents.size();
    const auto access_to = [&](const Source& source, Reader reader) {
      Access access = fusion_->access_to(source, reader, use.frame, rank);
      const Dims summed = source.axes.strides_along(inference_->layout(source.node).strides,
                                                    stage.extents.size() - rank, ops::AxisMap::kFirstSum);
      access.strides.insert(access.strides.end(), summed.begin(), summed.end());
      return access;
    };
    if (group.attention) {
      stage.extents.insert(stage.extents.end(), {group.attention->keys, group.attention->depth});
      stage.body = bind_attention(*inference_, *fusion_, *group.attention, use.axes, access_to, stage.reads,
                                  builder_.features());
      return;
    }
    const ops::Contraction& parts = inference_->contraction(use.node);
    const ops::Call call = inference_->call(use.node);
    for (std::size_t i = 0; i < parts.sum_rank; ++i) stage.extents.push_back(parts.sum_extents[i]);
    stage.body = Product{static_cast<int>(parts.sum_rank)};
    for (std::size_t side = 0; side < Product::kFactors; ++side) {
      const std::size_t i = parts.factors[side];
      const ops::AxisMap axes = parts.factor_axes[side].then(use.axes, call.rank(i));
      stage.reads.push_back(
          access_to(inference_->source(std::get<ops::Ref>(call[i]).node, axes), Reader::kProduct));
    }
  }

  // What the stage has not computed is loaded when it is first needed, which keeps few registers busy.
  const ops::TypedValue& value_of(int id) {
    if (values_[id].value.valid()) return values_[id];
    const Use& use = fusion_->uses()[id];
    stage_->reads.push_back(
        in_part(fusion_->access_to({use.node, use.axes}, Reader::kProgram, use.frame, rank_)));
    stage_->reads.back().is_pointwise = true;
    return set(id,
               ops::typed(builder_.input(stage_->reads.back().dtype), inference_->layout(use.node).dtype));
  }

  ops::TypedValue compute(const Use& use) {
    const ops::Operator& op = *inference_->node(use.node).op;
    const DType dtype = inference_->layout(use.node).dtype;
    if (op.view() == nullptr && stage_->writes.empty()) extend_label(stage_->label, op.schema.name);
    if (op.view() != nullptr || op.join() != nullptr) {
      const ops::TypedValue& piece =
          value_of(std::ranges::find_if(fusion_->frames().subspan(use.operands[0]), [&](const Frame& frame) {
                     return shows(frame);
                   })->operand);
      return piece.dtype == dtype ? piece : ops::cast(piece, dtype);
    }
    const ops::Call call = inference_->call(use.node);
    std::array<ops::TypedValue, ops::kMaxParameters> arguments;
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (use.operands[i] != kAbsent) arguments[i] = value_of(use.operands[i]);
    }
    return lower_node(builder_, *inference_, *fusion_, use.node, arguments, sum_,
                      [&](ir::Op fold, ir::Value term) {
                        if (ir::depends_on_order(fold, term.type())) note_sum(use);
                        return total_of(fold, term);
                      });
  }

  void note_sum(const Use& use) {
    if (std::ranges::count(stage_->sums, use.node, &Sum::node) > 0) return;
    const Space& space = fusion_->groups()[use.stage].space;
    stage_->sums.push_back(row_sum_of(*inference_, *fusion_, use.node,
                                      space.operand_axes(*inference_->reduction(use.node), use.axes)));
  }

  ir::Value total_of(ir::Op fold, ir::Value term) {
    std::vector<ir::Op>& folds = std::get<Reduction>(stage_->body).folds;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      if (folds[i] == fold && terms_[i].id() == term.id()) return totals_[i];
    }
    total_inputs_.push_back(stage_->reads.size() + totals_.size());
    folds.push_back(fold);
    terms_.push_back(term);
    return totals_.emplace_back(builder_.input(ir::storage_type(term.type())));
  }

  const Inference* inference_;
  const Fusion* fusion_;
  std::span<ops::TypedValue> values_;
  std::vector<int> known_;  // the uses that have a value
  Stage* stage_;
  std::size_t rank_ = 0;  // without the summed axes
  int cut_axis_ = kAbsent;
  std::int64_t begin_ = 0;  // of the part that is being emitted
  ir::Builder builder_;
  ops::TypedValue sum_;
  // One entry for each of the stage's folds.
  std::vector<ir::Value> terms_;
  std::vector<ir::Value> totals_;
  std::vector<std::size_t> total_inputs_;
};

}  // namespace

Schedule schedule(const Graph& graph, const Request& request) {
  const Inference inference(graph, request.inputs);
  check_outputs(inference, request.outputs);
  if (const std::optional<Graph> cast = with_factors_cast(inference)) return schedule(*cast, request);
  const Fusion fusion(inference, request.outputs, request.zero_scales, request.lone_sums);
  PackedInputs packed(request);
  Schedule result{.temporaries = fusion.temporaries(), .number_checks = number_checks_of(inference)};
  result.stages.reserve(fusion.groups().size());
  std::vector<ops::TypedValue> values(fusion.uses().size());
  for (const Group& group : fusion.groups() | std::views::reverse) {
    const std::vector<Part> parts = parts_of(group, inference, fusion);
    const bool side_by_side =
        parts.size() <= kMostPartsInStage &&
        std::ranges::count(parts, parts.front().length, &Part::length) == std::ssize(parts);
    const std::size_t count = side_by_side ? parts.size() : 1;
    for (std::size_t first = 0; first < parts.size(); first += count) {
      Stage stage;
      StageEmitter(inference, fusion, request.features, values, stage)
          .emit(group, std::span(parts).subspan(first, count));
      if (first + count < parts.size())
        stage.boundary = "the next stage does the same for another piece of a cat";
      packed.bind(stage, result);
      result.stages.push_back(std::move(stage));
    }
  }
  return result;
}

}  // namespace shapejit::graph
