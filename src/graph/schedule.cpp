// Turns the groups that Fusion chose into stages: their programs, and how they walk their buffers.
#include "graph/schedule.hpp"

#include <array>
#include <string>
#include <utility>

#include "graph/fusion.hpp"
#include "graph/inference.hpp"
#include "graph/lowering.hpp"
#include "ir/builder.hpp"
#include "ops/operator.hpp"
#include "ops/pointwise.hpp"

namespace shapejit::graph {
namespace {

constexpr std::size_t kMaxLabelLength = 48;  // characters; labels end up in file and symbol names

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

// Folding can leave an input unused, as in pow(x, 0), and even the sum.
void remove_unused_inputs(Stage& stage) {
  ir::Program& program = stage.program;
  const std::size_t first_bound = stage.product || stage.attention ? 1 : 0;
  bool uses_sum = false;
  std::size_t inputs = 0;
  std::size_t bound = 0;
  for (ir::Instruction& instruction : program.instructions) {
    if (instruction.op != ir::Op::kInput) continue;
    const std::size_t old = std::exchange(instruction.immediate, inputs);
    program.inputs[inputs++] = program.inputs[old];
    if (old < first_bound) {
      uses_sum = true;
    } else {
      stage.inputs[bound++] = stage.inputs[old - first_bound];
    }
  }
  program.inputs.resize(inputs);
  stage.inputs.resize(bound);
  if (uses_sum) return;
  stage.product.reset();
  stage.attention.reset();
}

class StageEmitter {
 public:
  // `values` has room for every use.
  StageEmitter(const Inference& inference, const Fusion& fusion, ir::Features features,
               std::span<ops::TypedValue> values, Stage& stage)
      : inference_(&inference), fusion_(&fusion), values_(values), stage_(&stage), builder_(features) {}

  void emit(const Group& group) {
    const auto uses = fusion_->uses();
    stage_->extents = inference_->shape(group.root);
    if (group.attention) {
      bind_attention(*group.attention, uses[group.product]);
    } else if (group.product != kAbsent) {
      bind_product(uses[group.product]);
    }
    for (int use = group.first_computed; use != kAbsent; use = uses[use].next_computed) {
      values_[use] = compute(uses[use]);
    }
    stage_->outputs.reserve(group.stores.size());
    for (const auto& [use, access] : group.stores) {
      builder_.output(ops::cast(value_of(use), access.dtype).unnarrowed, access.dtype);
      stage_->outputs.push_back(access);
    }
    stage_->program = builder_.finish();
    remove_unused_inputs(*stage_);
    if (stage_->label.empty()) stage_->label = "copy";
  }

 private:
  Access access_to(int node, const ops::AxisMap& axes) const {
    const ops::Layout& memory = fusion_->memory_of(node);
    return {fusion_->buffer_of(node), memory.dtype,
            axes.strides_along(memory.strides, stage_->extents.size())};
  }

  void bind_product(const Use& use) {
    const ops::Contraction& parts = inference_->contraction(use.node);
    const ops::Call call = inference_->call(use.node);
    const auto factor = [&](std::size_t side) -> Factor {
      const std::size_t i = parts.factors[side];
      const auto [node, axes] = inference_->source(std::get<ops::Ref>(call[i]).node,
                                                   parts.factor_axes[side].then(use.axes, call.rank(i)));
      return {access_to(node, axes),
              axes.strides_along(fusion_->memory_of(node).strides, parts.sum_rank, ops::AxisMap::kFirstSum)};
    };
    stage_->product = Product{Dims(std::span(parts.sum_extents).first(parts.sum_rank)), factor(0), factor(1)};
    const DType accumulator = ir::storage_type(ir::compute_type(call.dtype(parts.factors[0])));
    sum_ = ops::typed(builder_.input(accumulator), accumulator);
  }

  void bind_attention(const AttentionParts& parts, const Use& use) {
    const auto factor = [&](const Source& source) -> Factor {
      return {access_to(source.node, source.axes),
              source.axes.strides_along(fusion_->memory_of(source.node).strides, 2, ops::AxisMap::kFirstSum)};
    };
    stage_->attention =
        graph::bind_attention(*inference_, *fusion_, parts, use.axes, factor, builder_.features());
    if (parts.softmax != kAbsent) extend_label(stage_->label, "matmul+softmax");
    const DType real = stage_->attention->score.inputs[0];
    sum_ = ops::typed(builder_.input(real), real);
  }

  // What the stage has not computed is loaded when it is first needed, which keeps few registers busy.
  const ops::TypedValue& value_of(int id) {
    if (values_[id].value.valid()) return values_[id];
    const Use& use = fusion_->uses()[id];
    stage_->inputs.push_back(access_to(use.node, use.axes));
    values_[id] = ops::typed(builder_.input(stage_->inputs.back().dtype), inference_->layout(use.node).dtype);
    return values_[id];
  }

  ops::TypedValue compute(const Use& use) {
    const ops::Operator& op = *inference_->node(use.node).op;
    const ops::Call call = inference_->call(use.node);
    extend_label(stage_->label, op.schema.name);
    std::array<ops::TypedValue, ops::kMaxParameters> arguments;
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (use.operands[i] != kAbsent) arguments[i] = value_of(use.operands[i]);
    }
    return lower_node(builder_, *inference_, *fusion_, use.node, arguments, sum_);
  }

  const Inference* inference_;
  const Fusion* fusion_;
  std::span<ops::TypedValue> values_;
  Stage* stage_;
  ir::Builder builder_;
  ops::TypedValue sum_;
};

}  // namespace

Schedule schedule(const Graph& graph, std::span<const ops::Layout> inputs,
                  std::span<const ops::Layout> outputs, ir::Features features,
                  std::span<const int> zero_scales) {
  const Inference inference(graph, inputs);
  check_outputs(inference, outputs);
  const Fusion fusion(inference, outputs, zero_scales);
  const auto groups = fusion.groups();
  Schedule result{fusion.temporaries(), std::vector<Stage>(groups.size())};
  std::vector<ops::TypedValue> values(fusion.uses().size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    StageEmitter(inference, fusion, features, values, result.stages[i]).emit(groups[groups.size() - 1 - i]);
  }
  return result;
}

}  // namespace shapejit::graph
