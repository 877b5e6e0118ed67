#include "calls/likeness.hpp"

#include <algorithm>
#include <limits>

#include "calls/random.hpp"
#include "graph/schedule.hpp"
#include "ops/matmul.hpp"
#include "ops/operator.hpp"
#include "text/parser.hpp"

namespace shapejit::test {
namespace {

// A sum of kMostOpenElements products of whole numbers up to this is exact in f32, in any order.
constexpr double kLargestExactFactor = 28;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct Knowledge {
  Likeness likeness = Likeness::kExact;
  double bound = kLargestSmallWhole;  // finite only for whole numbers
};

bool only_moves(const ops::Operator& op) {
  return op.kind == "Views" || (op.kind == "Slicing and joining" && op.schema.name != "constant_pad_nd");
}

bool only_reads(const ops::Operator& op) {
  const std::string_view name = op.schema.name;
  return name == "embedding" || name == "index_select" || name == "gather" || name == "index";
}

bool finds_an_extreme(const ops::Operator& op) {
  return op.schema.name == "amax" || op.schema.name == "amin";
}

bool sums(const graph::Node& node) {
  return node.op != nullptr && node.op->pointwise() == nullptr && !only_moves(*node.op) &&
         node.op->kind != "Sources" && node.op->indexing() == nullptr && !finds_an_extreme(*node.op);
}

bool is_math(const ops::Operator& op) {
  return op.kind == "Elementary functions" || op.kind == "Activations" || op.schema.name == "pow";
}

bool uses_estimates(const graph::Graph& graph, const Case& c, x86::Target target) {
  const std::vector<ops::Layout> inputs = dense_layouts(c);
  for (const graph::Stage& stage :
       graph::schedule(graph, {inputs, graph::infer(graph, inputs), target.features()}).stages) {
    for (const ir::Instruction& instruction : stage.program.instructions) {
      if (instruction.op == ir::Op::kReciprocalEstimate || instruction.op == ir::Op::kRsqrtEstimate)
        return true;
    }
  }
  return false;
}

double bound_of(std::string_view name, double largest_operand) {
  if (name == "add") return (2 * largest_operand) + 1;
  if (name == "mul") return largest_operand * largest_operand;
  return name == "relu" || name == "abs" ? largest_operand : kUnbounded;
}

Knowledge knowledge_of(const graph::Node& node, const std::vector<Knowledge>& earlier, bool estimates) {
  if (node.op == nullptr) return {};
  const ops::Operator& op = *node.op;
  Knowledge operands{.bound = 0};
  bool has_numbers = false;
  const auto meet = [&](ops::Ref ref) {
    has_numbers |= ref.is_scalar;
    operands.likeness = std::max(operands.likeness, earlier[ref.node].likeness);
    if (!ref.is_scalar) operands.bound = std::max(operands.bound, earlier[ref.node].bound);
  };
  for (const ops::Argument& argument : node.arguments) {
    if (const auto* number = std::get_if<Scalar>(&argument)) has_numbers |= number->to<double>() != 1;
    if (const auto* ref = std::get_if<ops::Ref>(&argument)) meet(*ref);
    if (const auto* refs = ops::tensors_in(argument)) std::ranges::for_each(*refs, meet);
  }

  if (only_moves(op) || finds_an_extreme(op)) return operands;
  if (op.kind == "Sources") return {Likeness::kExact, kUnbounded};
  if (op.schema.name == "constant_pad_nd") return {operands.likeness, kUnbounded};
  if (op.schema.name == "batch_norm")
    return {operands.likeness == Likeness::kExact ? Likeness::kExact : Likeness::kUnknown, kUnbounded};
  // Products of many factors may be too large to be exact, and then cancel.
  if (op.schema.name == "einsum" && std::get<ops::RefList>(node.arguments[1]).size() > 2)
    return {Likeness::kUnknown, kUnbounded};
  if (operands.likeness != Likeness::kExact) return {Likeness::kUnknown, kUnbounded};
  // What is added at an index has one order everywhere.
  if (op.indexing() != nullptr) return {Likeness::kExact, only_reads(op) ? operands.bound : kUnbounded};
  // A NaN that is computed may have either sign.
  if ((op.schema.name == "signbit" || op.schema.name == "copysign") && operands.bound == kUnbounded)
    return {Likeness::kUnknown, kUnbounded};
  if (op.pointwise() != nullptr) {
    return {estimates && is_math(op) ? Likeness::kClose : Likeness::kExact,
            has_numbers ? kUnbounded : bound_of(op.schema.name, operands.bound)};
  }
  if (operands.bound > kLargestExactFactor) return {Likeness::kUnknown, kUnbounded};
  const bool is_product = op.matmul() != nullptr && op.matmul()->form != ops::MatmulRow::Form::kAttention;
  const bool is_whole =
      is_product || op.schema.name == "tensordot" || op.schema.name == "sum" || op.schema.name == "mean";
  return {is_whole ? Likeness::kExact : Likeness::kClose, kUnbounded};
}

}  // namespace

Likenesses::Likenesses(const Case& c, x86::Target target) {
  const graph::Graph graph = text::parse(c.text());
  has_sums = std::ranges::any_of(graph.nodes(), sums);
  const bool estimates = target.avx512() && (has_sums || uses_estimates(graph, c, target));
  std::vector<Knowledge> knowledge;
  for (const graph::Node& node : graph.nodes()) {
    knowledge.push_back(knowledge_of(node, knowledge, estimates));
    has_unsure_indices |=
        node.op != nullptr && node.op->indexing() != nullptr && knowledge.back().likeness != Likeness::kExact;
  }
  for (const ops::Ref output : graph.outputs()) of_results.push_back(knowledge[output.node].likeness);
}

std::vector<ops::Layout> dense_layouts(const Case& c) {
  std::vector<ops::Layout> layouts;
  for (const Case::Id id : c.inputs()) {
    const Array& input = c.array(id);
    layouts.push_back({input.dtype, Dims(input.shape), Dims(row_major_strides(input.shape))});
  }
  return layouts;
}

}  // namespace shapejit::test
