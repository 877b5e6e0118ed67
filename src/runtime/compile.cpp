#include "runtime/compile.hpp"

#include <algorithm>
#include <utility>

#include "plan/buffers.hpp"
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

std::vector<plan::Loops> loops_of(const graph::Schedule& schedule) {
  std::vector<plan::Loops> loops(schedule.stages.size());
  std::ranges::transform(schedule.stages, loops.begin(), plan::loops_of);
  for (const graph::BlockRun& run : schedule.runs) {
    const std::vector<plan::Window> windows = plan::windows_of(schedule, run);
    for (std::size_t i = run.first; i < run.end(); ++i) {
      auto operand = loops[i].operands.begin();
      schedule.stages[i].for_each_access([&](const graph::Access& access) {
        operand++->buffer =
            static_cast<int>(std::ranges::find(windows, plan::Window::of(access)) - windows.begin());
      });
    }
  }
  return loops;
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
                 std::span<const plan::Loops> loops, std::span<const plan::StagePlan> earlier,
                 bool is_bounded, std::vector<Compilation>& compilations) {
  const bool is_reporting = reports_compilations();
  std::vector<plan::StagePlan> stages;
  std::vector<std::shared_ptr<const Routine>> routines;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    const plan::Context context{signature.machine, i < earlier.size() ? &earlier[i] : nullptr, is_bounded};
    for (plan::StagePlan::Step& step :
         stages.emplace_back(plan::plan_stage(schedule.stages[i], loops[i], context)).steps) {
      for (kernels::SharedDescription& kernel : step.launch.kernels) {
        const std::int64_t start = is_reporting ? now_nanoseconds() : 0;
        auto [routine, is_new] = find_routine(kernel);
        if (is_new && is_reporting)
          compilations.push_back({routine.get(), now_nanoseconds() - start, &schedule.stages[i]});
        kernel = routine->description();  // so that only one copy is kept
        routines.push_back(std::move(routine));
      }
    }
  }
  return {schedule, signature.operands.size(), std::move(stages), std::move(routines),
          signature.is_timed ? tallies_for(signature, summarize(signature, schedule, loops, is_bounded))
                             : Tallies()};
}

}  // namespace shapejit::runtime
