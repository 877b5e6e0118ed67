#include "runtime/compile.hpp"

#include <algorithm>
#include <utility>

#include "plan/stages.hpp"
#include "runtime/clock.hpp"

namespace shapejit::runtime {
namespace {

// Broadcasting makes a factor larger than any tensor. Within this limit, sums of factors' sizes fit 64 bits.
bool is_too_large_a_product(const graph::Stage& stage, double blocks) {
  constexpr double kMostMultiplications = 0x1p58;
  double multiplications = blocks;
  for (const std::int64_t extent : stage.extents) multiplications *= static_cast<double>(extent);
  return std::holds_alternative<graph::Product>(stage.body) && multiplications > kMostMultiplications;
}

void check_limits(const Definition& definition, const graph::Schedule& schedule) {
  std::int64_t bytes = 0;
  for (const ops::Layout& layout : schedule.temporaries) {
    if (find_fault(layout) != nullptr || bytes > kMaxSpanBytes)
      definition.refuse("an intermediate result, " + layout_text(layout) + ", is too large");
    bytes += span_of(layout).size();
  }
  const auto check_products = [&](std::size_t first, std::size_t count, std::int64_t blocks) {
    for (const graph::Stage& stage : std::span(schedule.stages).subspan(first, count)) {
      if (is_too_large_a_product(stage, static_cast<double>(blocks)))
        definition.refuse("a matmul has more than 2^58 multiplications, which is past the limit");
    }
  };
  check_products(0, schedule.stages.size(), 1);
  for (const graph::BlockRun& run : schedule.runs)
    check_products(run.first, run.stages, run.extent / run.block);
}

// Where a distinct stage comes first, in a pipeline's lists.
struct FirstInstance {
  std::size_t stage;
  std::size_t routines_begin;
  std::size_t routines_end;
};

void find_routines(const graph::Stage& stage, plan::StagePlan& planned,
                   std::vector<std::shared_ptr<const Routine>>& routines,
                   std::vector<Compilation>& compilations) {
  const bool is_reporting = reports_compilations();
  for (plan::StagePlan::Step& step : planned.steps) {
    for (kernels::SharedDescription& kernel : step.launch.kernels) {
      const std::int64_t start = is_reporting ? now_nanoseconds() : 0;
      auto [routine, is_new] = find_routine(kernel);
      if (is_new && is_reporting) compilations.push_back({routine.get(), now_nanoseconds() - start, &stage});
      kernel = routine->description();  // so that only one copy is kept
      routines.push_back(std::move(routine));
    }
  }
}

}  // namespace

graph::Schedule schedule_of(const Signature& signature) {
  const graph::Request request{.inputs = signature.inputs(),
                               .outputs = signature.outputs(),
                               .packed = signature.packed_inputs,
                               .zero_scales = signature.zero_scales};
  graph::Schedule schedule = plan::schedule_for(signature.definition->graph(), request, signature.machine);
  check_limits(*signature.definition, schedule);
  return schedule;
}

std::vector<std::int64_t> amounts_in(std::span<plan::Loops> loops) {
  constexpr std::size_t kUsualAmounts = 32;  // of a stage
  std::vector<std::int64_t> amounts;
  amounts.reserve(kUsualAmounts * loops.size());
  for (plan::Loops& each : loops)
    each.for_each_amount([&](plan::Amount amount) { amounts.push_back(amount); });
  return amounts;
}

void mark_changes(std::span<plan::Loops> loops, const std::vector<bool>& changes) {
  if (changes.empty()) return;
  auto next = changes.begin();
  for (plan::Loops& each : loops)
    each.for_each_amount([&](plan::Amount& amount) { amount.changes = *next++; });
}

Pipeline compile(const Signature& signature, const graph::Schedule& schedule,
                 const plan::DistinctStages& distinct, std::span<const plan::StagePlan> earlier,
                 bool is_bounded, std::vector<Compilation>& compilations) {
  std::vector<plan::StagePlan> stages;
  std::vector<std::shared_ptr<const Routine>> routines;
  std::vector<FirstInstance> firsts;
  stages.reserve(schedule.stages.size());
  for (std::size_t i = 0; i < schedule.stages.size(); ++i) {
    const std::size_t number = distinct.instances[i].distinct;
    if (number < firsts.size()) {
      const FirstInstance& first = firsts[number];
      stages.push_back(stages[first.stage]);
      for (std::size_t each = first.routines_begin; each < first.routines_end; ++each)
        routines.push_back(routines[each]);
      continue;
    }
    const graph::Stage& stage = schedule.stages[i];
    const plan::Context context{signature.machine, i < earlier.size() ? &earlier[i] : nullptr, is_bounded};
    const std::size_t begin = routines.size();
    stages.push_back(plan::plan_stage(stage, distinct.loops[number], context));
    find_routines(stage, stages.back(), routines, compilations);
    firsts.push_back({i, begin, routines.size()});
  }
  for (std::size_t i = 0; i < stages.size(); ++i) plan::bind_instance(stages[i], distinct.instances[i]);
  return {schedule, signature.operands.size(), std::move(stages), std::move(routines),
          signature.is_timed ? tallies_for(signature, summarize(signature, schedule, distinct, is_bounded))
                             : Tallies()};
}

}  // namespace shapejit::runtime
