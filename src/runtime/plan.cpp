#include "runtime/plan.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "runtime/cache/plan_cache.hpp"
#include "runtime/clock.hpp"
#include "runtime/compile.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/report/counters.hpp"

namespace shapejit::runtime {
namespace {

// A generous guess: a launch holds a few lists of extents and strides.
constexpr std::size_t kStageBytes = 2048;

// By its bits, so that the caller's denormals-are-zero mode plays no part.
bool is_zero_scalar(const void* scalar, DType dtype) {
  if (dtype == DType::kBool) return *static_cast<const std::uint8_t*>(scalar) == 0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, scalar, sizeof(bits));
  return (dtype == DType::kF64 ? bits << 1U : bits) == 0;
}

}  // namespace

Plan::Plan(Signature signature, const Precedent& precedent) : signature_(std::move(signature)) {
  const DefaultFloatMode float_mode;
  const std::int64_t start = now_nanoseconds();
  const graph::Schedule schedule = schedule_of(signature_);
  guard_ = OperandGuard(signature_, schedule);
  rereads_inputs_ =
      schedule.stages.size() > 1 || std::ranges::any_of(schedule.stages, &graph::Stage::has_prologue);
  if (!schedule.number_checks.checks.empty())
    number_guard_ = std::make_unique<const NumberGuard>(schedule.number_checks, signature_.inputs());

  std::vector<plan::Loops> loops = loops_of(schedule);
  if (precedent.find_changes) changes_ = precedent.find_changes(amounts_in(loops));
  mark_changes(loops, changes_);
  std::span<const plan::StagePlan> earlier;
  if (precedent.latest) earlier = precedent.latest->pipeline_.stages();
  std::vector<Compilation> compilations;
  pipeline_ = compile(signature_, schedule, loops, earlier, compilations);

  if (const DirectCall call = pipeline_.direct_call(); call.entry != nullptr) {
    const bool reads_scalars = checks_numbers() || !signature_.definition->graph().matmul_scales().empty();
    (reads_scalars ? scaled_ : direct_) = call;
    guard_.list_clearances();
  }
  count(&Statistics::compile_nanoseconds, now_nanoseconds() - start);
  if (!compilations.empty()) report_compilations(*this, compilations);
}

Plan::~Plan() {
  for (const auto& variant : variants_) delete variant.load();
}

std::int64_t Plan::own_bytes() const {
  return static_cast<std::int64_t>(sizeof(Plan) + (operand_count() * sizeof(ops::Layout)) + guard_.bytes() +
                                   (pipeline_.stages().size() * kStageBytes));
}

bool Plan::has_zero_scale(void* const* data) const {
  for (const int scale : signature_.definition->graph().matmul_scales()) {
    if (is_zero_scalar(data[scale], signature_.operands[scale].dtype)) return true;
  }
  return false;
}

void Plan::call_with_care(void* const* data) const {
  if (scaled_.entry != nullptr && guard_.is_plainly_safe(data) && !has_zero_scale(data)) {
    check_numbers(data);
    scaled_.entry(data, scaled_.sizes);
    return;
  }
  guard_.check_addresses(data);
  check_numbers(data);
  std::shared_ptr<const Plan> holder;
  select_variant(data, holder).run_protecting_inputs(data);
}

void Plan::run_indirectly(void* const* data) const {
  check_numbers(data);
  if (scaled_.entry != nullptr && !has_zero_scale(data)) {
    scaled_.entry(data, scaled_.sizes);
    return;
  }
  std::shared_ptr<const Plan> holder;
  const Plan& plan = select_variant(data, holder);
  if (plan.rereads_inputs_) {
    plan.run_protecting_inputs(data);
  } else {
    plan.pipeline_.run(data);
  }
}

void Plan::run_protecting_inputs(void* const* data) const {
  if (!guard_.needs_copies(data)) return pipeline_.run(data);
  guard_.with_copies(data, [this](void* const* addresses, std::optional<Signature> signature) {
    if (!signature) return pipeline_.run(addresses);
    // Other strides may give other stages, which have hazards of their own.
    find_plan(std::move(*signature), Need::kAny)->run_protecting_inputs(addresses);
  });
}

const Plan& Plan::select_variant(void* const* data, std::shared_ptr<const Plan>& holder) const {
  const std::span<const int> scales = signature_.definition->graph().matmul_scales();
  const auto is_zero = [&](int scale) {
    return is_zero_scalar(data[scale], signature_.operands[scale].dtype);
  };
  const auto zeros = std::ranges::count_if(scales, is_zero);
  if (zeros == 0) return *this;

  for (const auto& slot : variants_) {
    const auto* const variant = slot.load(std::memory_order_acquire);
    if (variant == nullptr) break;
    const std::vector<int>& its_zeros = (*variant)->signature_.zero_scales;
    if (std::ssize(its_zeros) == zeros && std::ranges::all_of(its_zeros, is_zero)) return **variant;
  }

  Signature signature = signature_;
  std::ranges::copy_if(scales, std::back_inserter(signature.zero_scales), is_zero);
  holder = find_plan(std::move(signature), is_general() ? Need::kAny : Need::kExact);
  auto kept = std::make_unique<const std::shared_ptr<const Plan>>(holder);
  for (auto& slot : variants_) {
    const std::shared_ptr<const Plan>* occupant = nullptr;
    if (slot.compare_exchange_strong(occupant, kept.get())) return **kept.release();
    if (*occupant == holder) break;
  }
  return *holder;
}

}  // namespace shapejit::runtime
