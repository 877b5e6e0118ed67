// What a Reduction kernel does, in portable code.
#include <algorithm>
#include <span>
#include <vector>

#include "ir/fold.hpp"
#include "ir/interpreter.hpp"
#include "ir/scan.hpp"
#include "kernels/reduction/reduction.hpp"

namespace shapejit::kernels {
namespace {

// One call of the kernel.
class ReductionInterpreter {
 public:
  ReductionInterpreter(const Reduction& kernel, Arguments arguments)
      : kernel_(kernel), arguments_(arguments), stack_(kernel.stack_bytes) {
    for (const Size& extent : kernel.extents) extents_.push_back(arguments[extent]);
  }

  void run() {
    std::vector<ir::Interpreter> interpreters;
    for (const RowStep& step : kernel_.steps) interpreters.emplace_back(step.program);
    for (std::int64_t block = 0; block < extents_[Reduction::kBlocks]; ++block) {
      in_doubt_ = false;
      for (std::size_t i = 0; i < kernel_.steps.size(); ++i) {
        if (!is_due(kernel_.steps[i].when, in_doubt_)) continue;
        for (std::int64_t row = 0; row < extents_[Reduction::kRows]; ++row) {
          index_.assign(extents_.size(), 0);
          index_[Reduction::kBlocks] = block;
          index_[Reduction::kRows] = row;
          run_row(kernel_.steps[i], interpreters[i]);
        }
      }
    }
  }

 private:
  // Terms that are folded as a balanced tree before they join the row's total.
  static constexpr std::int64_t kTreeTerms = 1024;

  void run_row(const RowStep& step, ir::Interpreter& interpreter) {
    const std::size_t inputs = step.program.inputs.size();
    const auto type_of = [&](std::size_t fold) { return ir::compute_type(step.program.outputs[fold].dtype); };
    std::vector<ir::Lane> totals;
    for (std::size_t i = 0; i < step.folds.size(); ++i)
      totals.push_back(ir::fold_identity(step.folds[i], type_of(i)));
    std::vector<ir::Lane> carries = first_carries(step.program);
    do {
      const std::int64_t columns = step.sweeps ? std::min(kTreeTerms, extents_.back() - index_.back()) : 1;
      terms_.assign(totals.size() * columns, 0);
      streams_.clear();
      for (const int operand : step.operands)
        streams_.push_back({address_of(operand), arguments_[kernel_.operands[operand].strides.back()],
                            kernel_.operands[operand].is_positions});
      for (std::size_t i = 0; i < totals.size(); ++i)
        streams_[inputs + i] = {&terms_[i * columns], sizeof(ir::Lane)};
      bool doubt = false;
      if (step.checks) streams_.push_back({&doubt, 0});
      interpreter.run(std::span(streams_).first(inputs), std::span(streams_).subspan(inputs), columns,
                      carries);
      in_doubt_ |= doubt;
      for (std::size_t i = 0; i < totals.size(); ++i)
        fold_into(totals[i], {step.folds[i], type_of(i)}, &terms_[i * columns], columns);
    } while (step.sweeps && advance());
    for (std::size_t i = 0; i < totals.size(); ++i)
      ir::store_lane(step.program.outputs[i].dtype, address_of(step.output(i)), totals[i]);
    for (std::size_t i = 0; i < step.carries.size(); ++i)
      ir::store_lane(kernel_.operands[step.carries[i]].dtype, address_of(step.carries[i]), carries[i]);
  }

  static std::vector<ir::Lane> first_carries(const ir::Program& program) {
    std::vector<ir::Lane> carries;
    for (const ir::ValueId id : ir::scans_in(program)) {
      const ir::Instruction& scan = program.instructions[id];
      carries.push_back(ir::fold_identity(ir::fold_of_scan(scan.op), scan.type));
    }
    return carries;
  }

  static void fold_into(ir::Lane& total, ir::Instruction fold, ir::Lane* terms, std::int64_t count) {
    if (fold.op == ir::kSumOfSquares)
      ir::evaluate({ir::Op::kMul, fold.type}, fold.type, {terms, terms}, terms, count);
    fold.op = ir::fold_of_totals(fold.op);
    for (; count > 1; count -= count / 2)
      ir::evaluate(fold, fold.type, {terms, terms + count - (count / 2)}, terms, count / 2);
    ir::evaluate(fold, fold.type, {&total, terms}, &total, 1);
  }

  // Moves to the row's next run of columns. False after the last.
  bool advance() {
    for (std::size_t dim = index_.size() - 1; dim > Reduction::kRows; --dim) {
      index_[dim] += dim + 1 == index_.size() ? kTreeTerms : 1;
      if (index_[dim] < extents_[dim]) return true;
      index_[dim] = 0;
    }
    return false;
  }

  char* address_of(int index) {
    const Operand& operand = kernel_.operands[index];
    return operand.slot == Reduction::kOnStack ? stack_.data() + arguments_.offset_of(operand, index_)
                                               : arguments_.address_of(operand, index_);
  }

  const Reduction& kernel_;
  Arguments arguments_;
  std::vector<std::int64_t> extents_;

  std::vector<char> stack_;

  std::vector<std::int64_t> index_;
  std::vector<ir::Interpreter::Stream> streams_;
  std::vector<ir::Lane> terms_;
  bool in_doubt_ = false;
};

}  // namespace

void Reduction::interpret(Arguments arguments) const { ReductionInterpreter(*this, arguments).run(); }

}  // namespace shapejit::kernels
