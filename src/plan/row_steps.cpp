#include "plan/row_steps.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace shapejit::plan {
namespace {

// In loads and operations: from here on, a store and a load are cheaper than computing a value again.
constexpr int kWorthKeeping = 3;

class StepCutter {
 public:
  StepCutter(const ir::Program& program, std::span<const ir::Op> folds, const RowLoops& loops,
             const StepRules& rules)
      : program_(program),
        folds_(folds),
        loops_(loops),
        rules_(rules),
        inputs_(static_cast<int>(program.inputs.size() - folds.size())),
        outputs_(static_cast<int>(program.outputs.size() - folds.size())),
        values_(program.instructions.size()),
        reductions_(folds.size()) {}

  RowSteps cut() && {
    find_sweeps();
    for (int sweep = 0; sweep < sweeps_; ++sweep) add_sweep(sweep, terms_of(sweep));
    if (const std::vector<Write> writes = outputs_that_vary(true); !writes.empty())
      add_sweep(sweeps_, writes);
    add_step(outputs_that_vary(false), false);
    return std::move(result_);
  }

 private:
  static constexpr int kNowhere = -1;

  struct Value {
    bool varies = false;
    int ready = 0;        // the sweeps that must be over before it can be computed
    int home = kNowhere;  // the operand that holds it
  };

  struct Reduction {
    int sweep = kNowhere;
    int total = kNowhere;  // an operand
  };

  struct Write {
    ir::ValueId value;
    int operand;
  };

  using Marks = std::vector<bool>;

  ir::ValueId count() const { return static_cast<ir::ValueId>(values_.size()); }
  ir::ValueId term_of(std::size_t fold) const { return program_.outputs[outputs_ + fold].value; }
  DType storage_of(ir::ValueId id) const { return ir::storage_type(program_.instructions[id].type); }
  bool is_local(int operand) const { return operand >= inputs_ + outputs_; }

  DType dtype_of(int operand) const {
    return is_local(operand) ? result_.locals[operand - inputs_ - outputs_].dtype
                             : loops_.operands[operand].dtype;
  }

  bool operand_varies(int operand) const {
    return is_local(operand) ? result_.locals[operand - inputs_ - outputs_].varies : loops_.varies(operand);
  }

  int add_local(DType dtype, bool varies) {
    result_.locals.push_back({dtype, varies});
    return inputs_ + outputs_ + static_cast<int>(result_.locals.size()) - 1;
  }

  // Gives each reduction whose total is used the first sweep that can have it.
  void find_sweeps() {
    std::vector<int> folds_in(folds_.size() + 1);
    const auto place = [&](std::size_t fold) {
      int sweep = values_[term_of(fold)].ready;
      while (folds_in[sweep] == rules_.most_folds) ++sweep;
      ++folds_in[sweep];
      sweeps_ = std::max(sweeps_, sweep + 1);
      reductions_[fold] = {sweep, add_local(storage_of(term_of(fold)), false)};
    };
    for (ir::ValueId id = 0; id < count(); ++id) {
      const ir::Instruction& instruction = program_.instructions[id];
      const auto input = static_cast<int>(instruction.immediate);
      Value& value = values_[id];
      if (instruction.op == ir::Op::kInput && input < inputs_) {
        value = {.varies = loops_.varies(input), .home = input};
      } else if (instruction.op == ir::Op::kInput) {
        place(input - inputs_);
        value = {.ready = reductions_[input - inputs_].sweep + 1, .home = reductions_[input - inputs_].total};
      }
      for (const ir::ValueId arg : instruction.args) {
        if (arg == ir::kNoValue) continue;
        value.varies |= values_[arg].varies;
        value.ready = std::max(value.ready, values_[arg].ready);
      }
    }
  }

  std::vector<Write> terms_of(int sweep) const {
    std::vector<Write> terms;
    for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
      if (reductions_[fold].sweep == sweep) terms.push_back({term_of(fold), reductions_[fold].total});
    }
    return terms;
  }

  std::vector<Write> outputs_that_vary(bool varies) const {
    std::vector<Write> writes;
    for (int i = 0; i < outputs_; ++i) {
      if (loops_.varies(inputs_ + i) == varies) writes.push_back({program_.outputs[i].value, inputs_ + i});
    }
    return writes;
  }

  Marks marks_of(std::span<const Write> writes) const {
    Marks marks(values_.size());
    for (const Write& write : writes) marks[write.value] = true;
    return marks;
  }

  // The marked values with all that they are computed from, down to those that are stored or `stops` at.
  Marks with_sources(Marks marks, const std::function<bool(ir::ValueId)>& stops = {}) const {
    for (ir::ValueId id = count() - 1; id >= 0; --id) {
      if (!marks[id] || values_[id].home != kNowhere || (stops && stops(id))) continue;
      for (const ir::ValueId arg : program_.instructions[id].args) {
        if (arg != ir::kNoValue) marks[arg] = true;
      }
    }
    return marks;
  }

  void add_sweep(int sweep, std::vector<Write> writes) {
    store_row_values(writes);
    const std::vector<Write> kept = choose_kept(sweep, with_sources(marks_of(writes)));
    writes.insert(writes.end(), kept.begin(), kept.end());
    add_step(writes, true);
    for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
      if (reductions_[fold].sweep == sweep) result_.steps.back().folds.push_back(folds_[fold]);
    }
    for (const Write& write : kept) {
      for (Value& value : values_) value.home = value.home == write.operand ? kNowhere : value.home;
      values_[write.value].home = write.operand;
    }
  }

  // Computes, ahead of a sweep, what it needs that is one value in a row.
  void store_row_values(std::span<const Write> of_sweep) {
    const Marks needed =
        with_sources(marks_of(of_sweep), [&](ir::ValueId id) { return !values_[id].varies; });
    std::vector<Write> writes;
    for (ir::ValueId id = 0; id < count(); ++id) {
      const bool is_constant = program_.instructions[id].op == ir::Op::kConstant;
      if (needed[id] && !values_[id].varies && values_[id].home == kNowhere && !is_constant)
        writes.push_back({id, add_local(storage_of(id), false)});
    }
    add_step(writes, false);
    for (const Write& write : writes) values_[write.value].home = write.operand;
  }

  // What computing each value again would take, up to kWorthKeeping.
  std::vector<int> costs() const {
    std::vector<int> costs(values_.size());
    for (ir::ValueId id = 0; id < count(); ++id) {
      if (!values_[id].varies) continue;
      const auto& args = program_.instructions[id].args;
      costs[id] = 1;
      for (const auto* arg = args.begin(); arg != args.end() && values_[id].home == kNowhere; ++arg) {
        if (*arg != ir::kNoValue && std::find(args.begin(), arg, *arg) == arg) costs[id] += costs[*arg];
      }
      const int home = values_[id].home;
      const bool is_gathered = home != kNowhere && home < inputs_ && !is_contiguous(home) &&
                               loops_.operands[home].strides[rules_.vector_dim] != 0;
      costs[id] = is_gathered ? kWorthKeeping : std::min(costs[id], kWorthKeeping);
    }
    return costs;
  }

  bool is_contiguous(int operand) const {
    return loops_.operands[operand].strides[rules_.vector_dim] == size_of(dtype_of(operand));
  }

  // The values, among those that this sweep has, that it stores for later ones.
  std::vector<Write> choose_kept(int sweep, const Marks& computed) {
    std::vector<Write> later = outputs_that_vary(true);
    if (sweep == sweeps_) return {};
    for (int next = sweep + 1; next < sweeps_; ++next)
      std::ranges::copy(terms_of(next), std::back_inserter(later));
    const std::vector<int> cost = costs();
    Marks wanted(values_.size());
    for (ir::ValueId id = 0; id < count(); ++id) wanted[id] = computed[id] && cost[id] == kWorthKeeping;
    // A value that finds no place is computed again, which may keep another place from being free.
    for (;;) {
      const Marks needed = with_sources(marks_of(later), [&](ir::ValueId id) -> bool { return wanted[id]; });
      std::vector<Write> kept;
      ir::ValueId id = 0;
      for (; id < count(); ++id) {
        if (!needed[id] || !wanted[id]) continue;
        const int place = find_place(id, needed, wanted, kept);
        if (place == kNowhere) break;
        kept.push_back({id, place});
      }
      if (id == count()) return kept;
      wanted[id] = false;
    }
  }

  int find_place(ir::ValueId value, const Marks& needed, const Marks& wanted, std::span<const Write> taken) {
    const auto is_free = [&](int place) {
      for (ir::ValueId id = 0; id < count(); ++id) {
        const int home = values_[id].home;
        if (!needed[id] || wanted[id] || home == kNowhere) continue;
        const bool may_be_in_place = home < inputs_ && !is_local(place) &&
                                     loops_.operands[home].strides == loops_.operands[place].strides;
        if (home == place || may_be_in_place) return false;
      }
      return std::ranges::count(taken, place, &Write::operand) == 0;
    };
    for (int place = inputs_; place < inputs_ + outputs_ + std::ssize(result_.locals); ++place) {
      if (operand_varies(place) && dtype_of(place) == storage_of(value) &&
          (is_local(place) || is_contiguous(place)) && is_free(place)) {
        return place;
      }
    }
    return rules_.keeps_rows ? add_local(storage_of(value), true) : kNowhere;
  }

  void add_step(std::span<const Write> writes, bool sweeps) {
    if (writes.empty()) return;
    const Marks needed = with_sources(marks_of(writes));
    kernels::RowStep& step = result_.steps.emplace_back(kernels::RowStep{.sweeps = sweeps});
    ir::Program& program = step.program;
    program.features = program_.features;
    std::vector<ir::ValueId> new_ids(values_.size());
    for (ir::ValueId id = 0; id < count(); ++id) {
      if (!needed[id]) continue;
      new_ids[id] = static_cast<ir::ValueId>(program.instructions.size());
      ir::Instruction& instruction = program.instructions.emplace_back(program_.instructions[id]);
      for (ir::ValueId& arg : instruction.args) arg = arg == ir::kNoValue ? arg : new_ids[arg];
      if (values_[id].home == kNowhere) continue;
      instruction = {.op = ir::Op::kInput, .type = instruction.type, .immediate = program.inputs.size()};
      program.inputs.push_back(dtype_of(values_[id].home));
      step.operands.push_back(values_[id].home);
    }
    for (const Write& write : writes) {
      program.outputs.push_back({new_ids[write.value], dtype_of(write.operand)});
      step.operands.push_back(write.operand);
    }
  }

  const ir::Program& program_;
  std::span<const ir::Op> folds_;
  const RowLoops& loops_;
  StepRules rules_;
  int inputs_;
  int outputs_;
  std::vector<Value> values_;
  std::vector<Reduction> reductions_;
  int sweeps_ = 0;  // that fold
  RowSteps result_;
};

}  // namespace

std::int64_t RowLoops::rows() const {
  return std::accumulate(extents.begin(), extents.begin() + kept, std::int64_t{1}, std::multiplies{});
}

bool RowLoops::varies(int operand) const {
  const auto& strides = operands[operand].strides;
  return std::any_of(strides.begin() + kept, strides.end(), [](std::int64_t stride) { return stride != 0; });
}

RowSteps cut_into_steps(const ir::Program& program, std::span<const ir::Op> folds, const RowLoops& loops,
                        const StepRules& rules) {
  return StepCutter(program, folds, loops, rules).cut();
}

std::vector<std::uint64_t> lift_divisors(RowSteps& steps, RowLoops& loops, int slot) {
  std::vector<std::uint64_t> divisors;
  const auto lift = [&](kernels::RowStep& step, ir::Instruction& constant) {
    const auto operand = static_cast<int>(loops.operands.size());
    for (kernels::RowStep& each : steps.steps) {
      for (int& other : each.operands) other += other >= operand ? 1 : 0;  // the locals come after it
    }
    std::vector<DType>& inputs = step.program.inputs;
    step.operands.insert(step.operands.begin() + std::ssize(inputs), operand);
    inputs.push_back(ir::storage_type(constant.type));
    loops.operands.push_back({slot, inputs.back(), std::vector<std::int64_t>(loops.rank()),
                              static_cast<std::int64_t>(std::span(divisors).size_bytes())});
    divisors.push_back(std::exchange(constant.immediate, inputs.size() - 1));
    constant.op = ir::Op::kInput;
  };
  for (kernels::RowStep& step : steps.steps) {
    for (const ir::Instruction& instruction : step.program.instructions) {
      if (step.sweeps || instruction.op != ir::Op::kDiv) continue;
      ir::Instruction& divisor = step.program.instructions[instruction.args[1]];
      if (divisor.op == ir::Op::kConstant) lift(step, divisor);
    }
  }
  return divisors;
}

}  // namespace shapejit::plan
