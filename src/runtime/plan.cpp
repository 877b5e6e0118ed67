// Making a Plan. plan_run.cpp runs one.

#include "runtime/plan.hpp"

#include <algorithm>
#include <utility>

#include "kernels/operand.hpp"
#include "plan/sum_order.hpp"
#include "runtime/clock.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/report/counters.hpp"
#include "runtime/report/report.hpp"
#include "runtime/safety/overlap.hpp"
#include "runtime/temporaries.hpp"

namespace shapejit::runtime {
namespace {

constexpr std::int64_t kSelfOverlapSteps = 1 << 20;  // some tens of milliseconds
// A generous guess: a runner holds a few lists of extents and strides.
constexpr std::size_t kRunnerBytes = 2048;

// Keeps the routines that a plan's stages ask for.
class RoutineCollector final : public RoutineSource {
 public:
  const Routine& get(const kernels::Description& description) override {
    const std::int64_t start = now_nanoseconds();
    FoundRoutine found = find_routine(description);
    if (found.is_new && is_reporting_) {
      compilations.push_back({found.routine.get(), description.name(), now_nanoseconds() - start, stage});
    }
    return *routines.emplace_back(std::move(found.routine));
  }

  std::vector<std::shared_ptr<const SharedRoutine>> routines;
  std::vector<Compilation> compilations;
  const graph::Stage* stage = nullptr;  // the one that is asking

 private:
  bool is_reporting_ = reports_compilations();
};

// Broadcasting makes a factor larger than any tensor. Within this limit, sums of factors' sizes fit 64 bits.
bool is_too_large_a_product(const graph::Stage& stage) {
  constexpr double kMostMultiplications = 0x1p58;
  if (!std::holds_alternative<graph::Product>(stage.body)) return false;
  double multiplications = 1;
  for (const std::int64_t extent : stage.extents) multiplications *= static_cast<double>(extent);
  return multiplications > kMostMultiplications;
}

}  // namespace

graph::Schedule schedule_of(const Signature& signature) {
  return plan::schedule_in_order(signature.definition->graph(), signature.inputs(), signature.outputs(),
                                 signature.machine.target, signature.zero_scales, signature.packed_inputs);
}

Plan::Plan(Signature signature, plan::Fit fit)
    : input_count_(signature.inputs().size()),
      operand_count_(signature.operands.size()),
      signature_(std::move(signature)),
      fit_(fit) {
  const DefaultFloatMode float_mode;
  const std::int64_t start = now_nanoseconds();

  const graph::Schedule schedule = schedule_of(signature_);
  check_outputs_have_distinct_elements();
  if (!schedule.number_checks.checks.empty())
    number_guard_ = std::make_shared<const NumberGuard>(schedule.number_checks, signature_.inputs());
  lay_out_scratch(schedule);
  hazards_ = Hazards(schedule, input_count_, operand_count_ - input_count_);
  spans_.reserve(operand_count_);
  for (const ops::Layout& layout : signature_.operands) spans_.push_back(span_of(layout));

  RoutineCollector collector;
  for (const graph::Stage& stage : schedule.stages) {
    if (is_too_large_a_product(stage))
      signature_.definition->refuse("a matmul has more than 2^58 multiplications, which is past the limit");
    collector.stage = &stage;
    stages_.push_back(plan_stage(stage, signature_.machine, fit)->prepare(collector));
    nanoseconds_ += stages_.back()->nanoseconds();
  }
  routines_ = std::move(collector.routines);
  if (stages_.size() == 1 && schedule.temporaries.empty()) {
    may_grow_ =
        stages_.front()->growing_extent() != 0 && plan::takes_any_extent(signature_.definition->graph());
    if (const std::optional<DirectCall> call = stages_.front()->direct_call()) {
      const bool reads_scalars = checks_numbers() || !signature_.definition->graph().matmul_scales().empty();
      (reads_scalars ? scaled_ : direct_) = *call;
      list_clearances();
    }
  }

  count(&Statistics::compile_nanoseconds, now_nanoseconds() - start);
  if (!collector.compilations.empty()) report_compilations(*this, collector.compilations);
}

Plan::Plan(Signature signature, const Plan& earlier, std::unique_ptr<StageRunner> stage)
    : input_count_(earlier.input_count_),
      operand_count_(earlier.operand_count_),
      number_guard_(earlier.number_guard_),
      signature_(std::move(signature)),
      spans_(operand_count_),
      hazards_(earlier.hazards_),
      routines_(earlier.routines_),
      nanoseconds_(stage->nanoseconds()) {
  std::ranges::transform(signature_.operands, spans_.begin(), span_of);
  stages_.push_back(std::move(stage));
}

std::unique_ptr<StageRunner> Plan::grown_stage(const Signature& later) const {
  if (later.definition != signature_.definition || later.machine != signature_.machine ||
      later.zero_scales != signature_.zero_scales || later.packed_inputs != signature_.packed_inputs)
    return nullptr;
  const StageRunner& stage = *stages_.front();
  const auto growth = plan::find_growth(signature_.operands, later.operands, stage.growing_extent());
  return growth ? stage.grown(*growth, later.machine) : nullptr;
}

Plan::~Plan() {
  for (const auto& variant : variants_) delete variant.load();
}

std::int64_t Plan::own_bytes() const {
  const std::size_t hazard_bytes =
      (input_count_ * (operand_count_ - input_count_)) + (clearances_.capacity() * sizeof(Clearance));
  return static_cast<std::int64_t>(sizeof(Plan) + (operand_count_ * (sizeof(ops::Layout) + sizeof(Span))) +
                                   hazard_bytes + (stages_.size() * kRunnerBytes));
}

void Plan::check_outputs_have_distinct_elements() const {
  for (std::size_t output = input_count_; output < operand_count_; ++output) {
    const Overlap found = overlaps_itself(signature_.operands[output], kSelfOverlapSteps);
    if (found == Overlap::kNo) continue;
    signature_.definition->refuse(
        signature_.operand_text(output) +
        (found == Overlap::kYes ? " overlaps itself" : " cannot be shown not to overlap itself") +
        "; each of its elements needs an address of its own");
  }
}

void Plan::list_clearances() {
  static_assert(graph::kMaxInputs + graph::kMaxOutputs <= UINT16_MAX);
  for (std::size_t output = input_count_; output < operand_count_; ++output) {
    for (std::size_t other = 0; other < output; ++other) {
      const Hazard hazard =
          other < input_count_ ? hazards_.between(other, output - input_count_) : Hazard::kAlways;
      if (hazard == Hazard::kNone || spans_[other].empty() || spans_[output].empty()) continue;
      clearances_.push_back(
          {.from = static_cast<std::uint16_t>(other),
           .to = static_cast<std::uint16_t>(output),
           .allows_in_place = hazard == Hazard::kUnlessInPlace,
           .first = spans_[other].begin - spans_[output].end + 1,
           .count = static_cast<std::uint64_t>(spans_[other].size() + spans_[output].size() - 1)});
    }
  }
}

void Plan::lay_out_scratch(const graph::Schedule& schedule) {
  if (schedule.temporaries.empty()) return;
  std::size_t unshared_bytes = 0;
  for (const ops::Layout& layout : schedule.temporaries) {
    if (find_fault(layout) != nullptr || unshared_bytes > kMaxSpanBytes) {
      signature_.definition->refuse("an intermediate result, " + layout_text(layout) + ", is too large");
    }
    unshared_bytes += static_cast<std::size_t>(span_of(layout).size());
  }
  const std::size_t addresses = (operand_count_ + schedule.temporaries.size()) * sizeof(void*);
  const std::size_t start = addresses + (-addresses % kernels::kLineBytes);
  const TemporaryPlaces places = place_temporaries(schedule, operand_count_);
  for (const std::size_t offset : places.offsets) temporary_offsets_.push_back(start + offset);
  scratch_bytes_ = start + places.bytes;
}

}  // namespace shapejit::runtime
