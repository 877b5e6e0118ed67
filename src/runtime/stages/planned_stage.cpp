#include <utility>

#include "runtime/stages/runners.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit::runtime {
namespace {

class DirectRunner final : public StageRunner {
 public:
  DirectRunner(const Routine& routine, double nanoseconds) : routine_(routine), nanoseconds_(nanoseconds) {}

  void run(void* const* buffers) const override { routine_(buffers, 0); }
  std::optional<DirectCall> direct_call() const override {
    return routine_.entry() != nullptr ? std::optional(DirectCall{routine_.entry()}) : std::nullopt;
  }
  double nanoseconds() const override { return nanoseconds_; }

 private:
  const Routine& routine_;
  double nanoseconds_;
};

const kernels::Description* direct_kernel(const plan::ElementwisePlan& plan) {
  return plan.direct ? &plan.kernel : nullptr;
}

const kernels::Description* direct_kernel(const plan::MatmulPlan& plan) {
  return plan.mode == plan::MatmulPlan::Mode::kDirect ? &plan.passes.front().kernel : nullptr;
}

const kernels::Description* direct_kernel(const plan::AttentionPlan& /*plan*/) { return nullptr; }

const kernels::Description* direct_kernel(const plan::RowsPlan& /*plan*/) { return nullptr; }

template <class StagePlan>
class Planned final : public PlannedStage {
 public:
  explicit Planned(StagePlan plan) : plan_(std::move(plan)) {}

  std::string explain() const override { return plan_.explain(); }

  std::unique_ptr<StageRunner> prepare(RoutineSource& routines) const override {
    if (const auto* kernel = direct_kernel(plan_))
      return std::make_unique<DirectRunner>(routines.get(*kernel), plan_.nanoseconds);
    return make_runner(plan_, routines);
  }

 private:
  StagePlan plan_;
};

}  // namespace

std::unique_ptr<PlannedStage> plan_stage(const graph::Stage& whole, const plan::Machine& machine,
                                         plan::Fit fit) {
  const parts::Stage stage = parts::of(whole);
  if (stage.attention)
    return std::make_unique<Planned<plan::AttentionPlan>>(plan::plan_attention(stage, machine, fit));
  if (stage.reduced.any())
    return std::make_unique<Planned<plan::RowsPlan>>(
        plan::plan_rows(stage, machine, kMinParallelNanoseconds, fit));
  if (stage.product)
    return std::make_unique<Planned<plan::MatmulPlan>>(
        plan::plan_matmul(stage, machine, kMinParallelNanoseconds, fit));
  return std::make_unique<Planned<plan::ElementwisePlan>>(
      plan::plan_elementwise(stage, machine, kMinParallelNanoseconds, fit));
}

}  // namespace shapejit::runtime
