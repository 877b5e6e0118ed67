// A reduction of a few elements becomes pointwise work on one slice for each of them. It then needs no loop,
// and fuses with anything, even with a reduction along other dimensions. It adds from the first to the last.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "graph/rewrite/rewrite.hpp"
#include "ir/fold.hpp"
#include "ir/unlikely.hpp"

namespace shapejit::graph {
namespace {

// Elements of a row. Past the first number, a row that is all in one piece is better loaded whole.
constexpr std::int64_t kLongestUnrolledRun = 4;
constexpr std::int64_t kLongestUnrolledRow = 9;

// The operator on one element of its row. Its other inputs are the totals of its folds.
struct RowProgram {
  ir::Program program;  // its outputs are the term of each fold, and then the result
  std::vector<ir::Op> folds;
};

RowProgram row_program_of(const TypedGraph& graph, int id, ir::Features features) {
  const ops::Call call = graph.call(id);
  const std::int64_t length = graph[id].as<work::Unrolled>()->reduction.length();
  const DType dtype = graph.layout(id).dtype;
  ir::Builder builder(features);
  RowProgram row;
  const std::array element{
      ops::typed(builder.input(ir::storage_type(ir::compute_type(call.dtype(0)))), call.dtype(0))};
  const ops::FoldRow fold_row = [&](ir::Op fold, ir::Value term) {
    row.folds.push_back(fold);
    builder.output(term, ir::storage_type(term.type()));
    return builder.input(ir::storage_type(term.type()));
  };
  const ir::Value result =
      graph.op(id).reduction()->lower(builder, {&builder, call, element, dtype, length, fold_row});
  builder.output(result, ir::storage_type(result.type()));
  row.program = builder.finish();
  return row;
}

// From the axes of a reduction's result and its summed axes to the former, at one position in the row.
ops::IndexMap at_position(const Dims& shape, const Dims& row, std::int64_t position) {
  ops::IndexMap map = ops::IndexMap::identity(shape);
  for (int dim = static_cast<int>(row.size()); dim-- > 0; position /= row[dim])
    map.add(ops::IndexMap::kFirstSum + dim, ops::IndexMap::kNoAxis, position % row[dim]);
  return map;
}

// Pointwise work cannot skip what only a row in doubt needs, which for some operators is too much.
bool may_unroll(const TypedGraph& graph, int id) {
  using enum ops::ReductionRow::Parts;
  const ops::ReductionRow::Parts parts = graph.op(id).reduction()->parts;
  if (parts != kUnrollIfSafe) return parts == kUnrollOrNest;
  return !ops::parts_can_overflow(graph.layout(id).dtype, graph[id].folding()->length());
}

}  // namespace

bool is_short_reduction(const TypedGraph& graph, int id) {
  const ops::Reduction* reduction = graph[id].folding();
  if (reduction == nullptr || !may_unroll(graph, id)) return false;
  const ops::Layout& self = graph.call(id).layout(0);
  std::int64_t run = 1;
  for (std::size_t dim = 0; dim < self.shape.size(); ++dim) {
    if (reduction->dims[dim] && std::abs(self.strides[dim]) < reduction->length()) run *= self.shape[dim];
  }
  return reduction->length() <= kLongestUnrolledRow && run <= kLongestUnrolledRun;
}

void unroll_short_reductions(TypedGraph& graph, const Request& /*request*/) {
  for (int id = 0; id < graph.size(); ++id) {
    if (!is_short_reduction(graph, id)) continue;
    TypedNode& node = graph[id];
    const work::Unrolled unrolled{*node.folding()};
    const Operand self = node.operands[0];
    node.work = unrolled;
    node.operands.clear();
    for (std::int64_t i = 0; i < unrolled.reduction.length(); ++i)
      node.operands.push_back(
          {self.node, 0, self.map.then(at_position(graph.shape(id), unrolled.reduction.row, i))});
  }
}

// Runs the operator's program on all elements in step, so that every term of a fold is there before its
// total.
ops::TypedValue TypedGraph::lower_unrolled(ir::Builder& builder, int id,
                                           std::span<const ops::TypedValue> elements) const {
  const RowProgram row = row_program_of(*this, id, builder.features());
  std::vector<std::vector<ir::Value>> values(elements.size());
  const auto total_of = [&](std::size_t fold, ir::Type type) {
    const ir::Op op = row.folds[fold];
    ir::Value total;
    if (op == ir::Op::kAdd && ir::is_float(type)) total = builder.constant(type, 0);  // no sum is -0
    for (const std::vector<ir::Value>& each : values) {
      const ir::Value term = each[row.program.outputs[fold].value];
      total = total.valid() ? builder.binary(op, total, term) : term;
    }
    return total;
  };
  for (const ir::Instruction& instruction : row.program.instructions) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if (instruction.op == ir::Op::kInput) {
        const std::uint64_t input = instruction.immediate;
        values[i].push_back(input == 0 ? elements[i].value : total_of(input - 1, instruction.type));
        continue;
      }
      ir::Instruction copy = instruction;
      if (ir::is_unlikely(copy)) copy.immediate = 0;  // there is no sweep to skip
      for (ir::ValueId& arg : copy.args) arg = arg == ir::kNoValue ? arg : values[i][arg].id();
      values[i].push_back(builder.append(copy));
    }
  }
  return ops::wrapped(values[0][row.program.outputs.back().value], layouts_[id].dtype);
}

}  // namespace shapejit::graph
