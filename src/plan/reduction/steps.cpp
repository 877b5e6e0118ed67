#include "plan/reduction/steps.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "ir/builder.hpp"
#include "ir/passes.hpp"
#include "ir/scan.hpp"
#include "ir/unlikely.hpp"
#include "plan/launch.hpp"
#include "plan/reduction/program.hpp"

namespace shapejit::plan {
namespace {

using kernels::When;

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
        usual_(usual_values(program, folds.size())),
        values_(program.instructions.size()),
        reductions_(folds.size()) {}

  RowSteps cut() && {
    find_sweeps();
    for (int sweep = 0; sweep < sweeps_; ++sweep) add_sweep(sweep, terms_of(sweep));
    add_results();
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

  // How a step takes unlikely selects.
  enum class Care : std::uint8_t {
    kFull,
    kUsual,  // as if no mask were set
  };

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

  int add_local(DType dtype, bool varies, bool is_usual = true) {
    result_.locals.push_back({dtype, varies, is_usual});
    return inputs_ + outputs_ + static_cast<int>(result_.locals.size()) - 1;
  }

  // The folds of a sweep have one width.
  bool has_room(int sweep, std::size_t fold) const {
    const std::vector<Write> terms = terms_of(sweep);
    return terms.empty() || (std::ssize(terms) < rules_.most_folds &&
                             size_of(storage_of(terms.front().value)) == size_of(storage_of(term_of(fold))));
  }

  // Gives each reduction whose total is usually needed the first sweep that can have it.
  void find_sweeps() {
    const auto place = [&](std::size_t fold) {
      int sweep = values_[term_of(fold)].ready;
      while (!has_room(sweep, fold)) ++sweep;
      sweeps_ = std::max(sweeps_, sweep + 1);
      reductions_[fold] = {sweep, add_local(storage_of(term_of(fold)), false)};
    };
    for (ir::ValueId id = 0; id < count(); ++id) {
      const ir::Instruction& instruction = program_.instructions[id];
      const auto input = static_cast<int>(instruction.immediate);
      Value& value = values_[id];
      if (instruction.op == ir::Op::kInput && input < inputs_) {
        value = {.varies = loops_.varies(input), .home = input};
      } else if (instruction.op == ir::Op::kInput && usual_[id]) {
        place(input - inputs_);
        value = {.ready = reductions_[input - inputs_].sweep + 1, .home = reductions_[input - inputs_].total};
      }
      value.varies |= ir::is_scan(instruction.op);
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

  // The unlikely selects that can be decided after `first` to `last` sweeps.
  std::vector<ir::ValueId> doubts_between(int first, int last) const {
    std::vector<ir::ValueId> doubts;
    for (ir::ValueId id = 0; id < count(); ++id) {
      const int ready = values_[id].ready;
      if (usual_[id] && ir::is_unlikely(program_.instructions[id]) && first <= ready && ready <= last)
        doubts.push_back(id);
    }
    return doubts;
  }

  // What a usual step takes in place of an unlikely select, or kNoValue if loading the select is as good.
  ir::ValueId stand_in(ir::ValueId id) const {
    if (!ir::is_unlikely(program_.instructions[id])) return ir::kNoValue;
    const ir::ValueId usual = program_.instructions[id].args[2];
    return values_[id].home == kNowhere || is_at_hand(usual) ? usual : ir::kNoValue;
  }

  bool is_at_hand(ir::ValueId id) const {
    return values_[id].home != kNowhere || program_.instructions[id].op == ir::Op::kConstant;
  }

  // The marked values with all that they are computed from, down to those that are stored or `stops` at.
  Marks with_sources(Marks marks, Care care, const std::function<bool(ir::ValueId)>& stops = {}) const {
    for (ir::ValueId id = count() - 1; id >= 0; --id) {
      if (!marks[id] || (stops && stops(id))) continue;
      const ir::Instruction& instruction = program_.instructions[id];
      if (care == Care::kUsual && stand_in(id) != ir::kNoValue) {
        marks[stand_in(id)] = true;
      } else if (values_[id].home == kNowhere) {
        mark_sources(program_, folds_.size(), instruction, marks);
      }
    }
    return marks;
  }

  // A sweep that folds is the same step whether or not rows are in doubt.
  void add_sweep(int sweep, std::vector<Write> writes) {
    const std::vector<ir::ValueId> doubts = doubts_between(sweep, sweep);
    std::vector<Write> ahead = row_values_of(writes);
    add_homes(ahead, doubts);
    add_row_steps(ahead, ahead, doubts);
    const std::vector<Write> kept = choose_kept(sweep, with_sources(marks_of(writes), Care::kFull));
    writes.insert(writes.end(), kept.begin(), kept.end());
    add_step(writes, true, When::kAlways, Care::kFull);
    for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
      if (reductions_[fold].sweep == sweep) result_.steps.back().folds.push_back(folds_[fold]);
    }
    for (const Write& write : kept) {
      for (Value& value : values_) value.home = value.home == write.operand ? kNowhere : value.home;
      values_[write.value].home = write.operand;
    }
  }

  // A result that is one value in a row saves a step by joining the one that checks for doubt. But that step
  // may have to be repeated, so it must not overwrite an input.
  void add_results() {
    const std::vector<ir::ValueId> doubts = doubts_between(sweeps_, sweeps_);
    const std::vector<Write> swept = outputs_that_vary(true);
    std::vector<Write> ahead = row_values_of(swept);
    std::vector<Write> behind;
    for (const Write& result : outputs_that_vary(false))
      (doubts.empty() || may_replace_an_input(result.operand) ? behind : ahead).push_back(result);
    if (!behind.empty()) add_homes(ahead, doubts);
    std::vector<Write> usual_ahead = ahead;
    std::erase_if(usual_ahead, [&](const Write& write) {
      const ir::ValueId usual = stand_in(write.value);
      return is_local(write.operand) && usual != ir::kNoValue && is_at_hand(usual);
    });
    add_row_steps(ahead, usual_ahead, doubts);
    add_result_step(swept, true);
    add_result_step(behind, false);
  }

  // Twice, if there is less to do for usual rows.
  void add_result_step(std::span<const Write> writes, bool sweeps) {
    const Marks needed = with_sources(marks_of(writes), Care::kFull);
    const auto has_stand_in = [&](ir::ValueId id) { return needed[id] && stand_in(id) != ir::kNoValue; };
    if (std::ranges::none_of(doubts_between(0, sweeps_), has_stand_in))
      return add_step(writes, sweeps, When::kAlways, Care::kFull);
    add_step(writes, sweeps, When::kInDoubt, Care::kFull);
    add_step(writes, sweeps, When::kUnlessInDoubt, Care::kUsual);
  }

  // What a sweep needs that is one value in a row, with a new home for each.
  std::vector<Write> row_values_of(std::span<const Write> of_sweep, bool is_usual = true) {
    const Marks needed =
        with_sources(marks_of(of_sweep), Care::kFull, [&](ir::ValueId id) { return !values_[id].varies; });
    std::vector<Write> writes;
    for (ir::ValueId id = 0; id < count(); ++id) {
      if (needed[id] && !values_[id].varies && !is_at_hand(id))
        writes.push_back({id, add_local(storage_of(id), false, is_usual)});
    }
    return writes;
  }

  void add_homes(std::vector<Write>& writes, std::span<const ir::ValueId> values) {
    for (const ir::ValueId id : values) {
      const auto is_home = [&](const Write& write) { return write.value == id && is_local(write.operand); };
      if (std::ranges::none_of(writes, is_home)) writes.push_back({id, add_local(storage_of(id), false)});
    }
  }

  // One step writes the usual values and checks for doubt. If there is any, further ones write the true
  // values.
  void add_row_steps(std::span<const Write> writes, std::span<const Write> usual_writes,
                     std::span<const ir::ValueId> doubts) {
    if (doubts.empty()) {
      add_step(writes, false, When::kAlways, Care::kFull);
    } else {
      add_step(usual_writes, false, When::kAlways, Care::kUsual, doubts);
      const std::vector<Value> before = values_;
      add_careful_sweeps(with_sources(marks_of(writes), Care::kFull));
      add_step(writes, false, When::kInDoubt, Care::kFull);
      values_ = before;
    }
    settle(writes);
  }

  // One sweep for each term of the needed folds that no usual sweep has.
  void add_careful_sweeps(const Marks& needed) {
    const auto missing_term = [&](ir::ValueId id) {
      const bool is_missing = needed[id] && values_[id].home == kNowhere;
      return is_missing ? term_behind(program_, folds_.size(), program_.instructions[id]) : ir::kNoValue;
    };
    for (ir::ValueId first = 0; first < count(); ++first) {
      const ir::ValueId term = missing_term(first);
      if (term == ir::kNoValue) continue;
      std::vector<Write> terms;
      std::vector<ir::Op> folds;
      for (ir::ValueId id = first; id < count() && std::ssize(folds) < rules_.most_folds; ++id) {
        if (missing_term(id) != term) continue;
        values_[id].home = add_local(storage_of(id), false, false);
        terms.push_back({term, values_[id].home});
        folds.push_back(folds_[program_.instructions[id].immediate - inputs_]);
      }
      const std::vector<Write> ahead = row_values_of(terms, false);
      add_step(ahead, false, When::kInDoubt, Care::kFull);
      settle(ahead);
      add_step(terms, true, When::kInDoubt, Care::kFull);
      result_.steps.back().folds = std::move(folds);
    }
  }

  // Later steps load these values.
  void settle(std::span<const Write> writes) {
    for (const Write& write : writes) {
      if (is_local(write.operand)) values_[write.value].home = write.operand;
    }
  }

  // What computing each value again would take, up to kWorthKeeping.
  std::vector<int> costs() const {
    std::vector<int> costs(values_.size());
    for (ir::ValueId id = 0; id < count(); ++id) {
      if (!values_[id].varies) continue;
      const auto& args = program_.instructions[id].args;
      costs[id] =
          ir::is_scan(program_.instructions[id].op) && values_[id].home == kNowhere ? kWorthKeeping : 1;
      for (const auto* arg = args.begin(); arg != args.end() && values_[id].home == kNowhere; ++arg) {
        if (*arg != ir::kNoValue && std::find(args.begin(), arg, *arg) == arg) costs[id] += costs[*arg];
      }
      const int home = values_[id].home;
      const bool is_gathered = home != kNowhere && home < inputs_ && !is_contiguous(home) &&
                               loops_.operands[home].strides[rules_.vector_dim] != 0;
      costs[id] = is_gathered ? kWorthKeeping : std::min(costs[id], kWorthKeeping);
      // What a gather reads stays where it is.
      if (program_.instructions[id].op == ir::Op::kGather) costs[args[0]] = 0;
    }
    return costs;
  }

  bool is_contiguous(int operand) const {
    return loops_.operands[operand].is_contiguous_along(rules_.vector_dim);
  }

  // The values, among those that this sweep has, that it stores for later ones.
  std::vector<Write> choose_kept(int sweep, const Marks& computed) {
    std::vector<Write> later = outputs_that_vary(true);
    for (int next = sweep + 1; next < sweeps_; ++next)
      std::ranges::copy(terms_of(next), std::back_inserter(later));
    const std::vector<int> cost = costs();
    Marks wanted(values_.size());
    for (ir::ValueId id = 0; id < count(); ++id) wanted[id] = computed[id] && cost[id] == kWorthKeeping;
    const Marks swept_later = marks_of(later);
    Marks all_later = swept_later;
    for (const ir::ValueId doubt : doubts_between(sweep + 1, sweeps_)) all_later[doubt] = true;
    // A value that finds no place is computed again, which may keep another place from being free.
    for (;;) {
      // Nothing is kept for rows in doubt alone, but what they need must survive.
      Marks keeps =
          with_sources(swept_later, Care::kUsual, [&](ir::ValueId id) -> bool { return wanted[id]; });
      for (ir::ValueId id = 0; id < count(); ++id) keeps[id] = keeps[id] && wanted[id];
      const Marks needed =
          with_sources(all_later, Care::kFull, [&](ir::ValueId id) -> bool { return keeps[id]; });
      std::vector<Write> kept;
      ir::ValueId id = 0;
      for (; id < count(); ++id) {
        if (!keeps[id]) continue;
        const int place = find_place(id, needed, keeps, kept);
        if (place == kNowhere) break;
        kept.push_back({id, place});
      }
      if (id == count()) return kept;
      wanted[id] = false;
    }
  }

  bool may_be_in_place(int input, int output) const {
    return input < inputs_ && !is_local(output) &&
           loops_.operands[input].strides == loops_.operands[output].strides;
  }

  bool may_replace_an_input(int output) const {
    return std::ranges::any_of(std::views::iota(0, inputs_),
                               [&](int input) { return may_be_in_place(input, output); });
  }

  int find_place(ir::ValueId value, const Marks& needed, const Marks& keeps, std::span<const Write> taken) {
    const auto is_free = [&](int place) {
      for (ir::ValueId id = 0; id < count(); ++id) {
        const int home = values_[id].home;
        if (!needed[id] || keeps[id] || home == kNowhere) continue;
        if (home == place || may_be_in_place(home, place)) return false;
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

  void add_step(std::span<const Write> writes, bool sweeps, When when, Care care,
                std::span<const ir::ValueId> doubts = {}) {
    if (writes.empty() && doubts.empty()) return;
    const auto mask_of = [&](ir::ValueId doubt) { return program_.instructions[doubt].args[0]; };
    Marks roots = marks_of(writes);
    for (const ir::ValueId doubt : doubts) roots[mask_of(doubt)] = true;
    kernels::RowStep& step = result_.steps.emplace_back(
        kernels::RowStep{.sweeps = sweeps, .when = when, .checks = !doubts.empty()});
    ir::Builder builder(program_.features);
    const std::vector<ir::Value> copies =
        copy_values(builder, with_sources(roots, care), care, step.operands);
    for (const Write& write : writes) builder.output(copies[write.value], storage_of(write.value));
    if (step.checks) {
      ir::Value any = copies[mask_of(doubts.front())];
      for (const ir::ValueId doubt : doubts) any = any | copies[mask_of(doubt)];
      builder.output(any, DType::kBool);
    }
    step.program = builder.finish();
    // The values are rounded already.
    for (std::size_t i = 0; i < writes.size(); ++i) {
      step.program.outputs[i].dtype = dtype_of(writes[i].operand);
      step.operands.push_back(writes[i].operand);
    }
  }

  // Stored values become inputs, whose homes are added to `operands`.
  std::vector<ir::Value> copy_values(ir::Builder& builder, const Marks& needed, Care care,
                                     std::vector<int>& operands) const {
    std::vector<ir::Value> copies(values_.size());
    for (ir::ValueId id = 0; id < count(); ++id) {
      if (!needed[id]) continue;
      if (care == Care::kUsual && stand_in(id) != ir::kNoValue) {
        copies[id] = copies[stand_in(id)];
      } else if (values_[id].home != kNowhere) {
        copies[id] = builder.input(dtype_of(operands.emplace_back(values_[id].home)));
      } else {
        ir::Instruction instruction = program_.instructions[id];
        for (ir::ValueId& arg : instruction.args) arg = arg == ir::kNoValue ? arg : copies[arg].id();
        copies[id] = builder.append(instruction);
      }
    }
    return copies;
  }

  const ir::Program& program_;
  std::span<const ir::Op> folds_;
  const RowLoops& loops_;
  StepRules rules_;
  int inputs_;
  int outputs_;
  Marks usual_;
  std::vector<Value> values_;
  std::vector<Reduction> reductions_;
  int sweeps_ = 0;  // that fold
  RowSteps result_;
};

}  // namespace

bool RowLoops::varies(int operand) const {
  const auto& strides = operands[operand].strides;
  return std::any_of(strides.begin() + kept, strides.end(), [](std::int64_t stride) { return stride != 0; });
}

RowSteps cut_into_steps(const ir::Program& program, std::span<const ir::Op> folds, const RowLoops& loops,
                        const StepRules& rules) {
  return StepCutter(program, folds, loops, rules).cut();
}

int add_operand(RowSteps& steps, RowLoops& loops, Strided operand) {
  const auto number = static_cast<int>(loops.operands.size());
  for (kernels::RowStep& each : steps.steps) {
    for (int& other : each.operands) other += other >= number ? 1 : 0;
  }
  loops.operands.push_back(std::move(operand));
  return number;
}

std::vector<std::uint64_t> lift_divisors(RowSteps& steps, RowLoops& loops) {
  std::vector<std::uint64_t> divisors;
  const auto first = static_cast<std::ptrdiff_t>(loops.operands.size());
  const auto operand_holding = [&](const ir::Instruction& constant) {
    const DType dtype = ir::storage_type(constant.type);
    for (std::ptrdiff_t i = 0; i < std::ssize(divisors); ++i) {
      if (divisors[i] == constant.immediate && loops.operands[first + i].dtype == dtype)
        return static_cast<int>(first + i);
    }
    const auto offset = static_cast<std::int64_t>(std::span(divisors).size_bytes());
    divisors.push_back(constant.immediate);
    return add_operand(steps, loops,
                       {Bindings::kConstants, dtype, std::vector<Amount>(loops.rank()), offset});
  };

  for (kernels::RowStep& step : steps.steps) {
    for (const ir::Instruction& instruction : step.program.instructions) {
      if (step.sweeps || instruction.op != ir::Op::kDiv) continue;
      const ir::Instruction& divisor = step.program.instructions[instruction.args[1]];
      if (divisor.op != ir::Op::kConstant) continue;
      const int operand = operand_holding(divisor);
      step.operands.insert(step.operands.begin() + std::ssize(step.program.inputs), operand);
      ir::make_input(step.program, instruction.args[1]);
    }
  }
  return divisors;
}

}  // namespace shapejit::plan
