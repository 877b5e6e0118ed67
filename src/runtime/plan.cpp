#include "runtime/plan.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <ranges>
#include <utility>

#include "runtime/cache/plan_cache.hpp"
#include "runtime/clock.hpp"
#include "runtime/compile.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/report/counters.hpp"
#include "runtime/threads/parallel.hpp"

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

Plan::Plan(Signature signature, const Precedent& precedent)
    : signature_(std::move(signature)), is_bounded_(precedent.is_bounded) {
  const DefaultFloatMode float_mode;
  const std::int64_t start = now_nanoseconds();
  const graph::Schedule schedule = schedule_of(signature_);
  guard_ = OperandGuard(signature_, schedule);
  rereads_inputs_ =
      schedule.stages.size() > 1 || std::ranges::any_of(schedule.stages, &graph::Stage::has_prologue);
  if (!schedule.number_checks.checks.empty())
    number_guard_ = std::make_unique<const NumberGuard>(schedule.number_checks, signature_);
  index_guard_ = IndexGuard(schedule.index_checks, signature_.machine);

  plan::DistinctStages distinct(schedule);
  if (precedent.find_changes) changes_ = precedent.find_changes(amounts_in(distinct.loops));
  mark_changes(distinct.loops, changes_);
  std::span<const plan::StagePlan> earlier;
  if (precedent.latest) earlier = precedent.latest->pipeline_.stages();
  std::vector<Compilation> compilations;
  pipeline_ = compile(signature_, schedule, distinct, earlier, is_bounded_, compilations);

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
  delete first_without_gaps_.load();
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
  select_variant(data, holder).run_protecting_inputs(data, {});
}

void Plan::run_indirectly(void* const* data, const Workspace& workspace) const {
  check_numbers(data, workspace);
  if (scaled_.entry != nullptr && !has_zero_scale(data)) {
    scaled_.entry(data, scaled_.sizes);
    return;
  }
  std::shared_ptr<const Plan> holder;
  const Plan& plan = select_variant(data, holder);
  if (plan.rereads_inputs_) {
    plan.run_protecting_inputs(data, workspace);
  } else {
    plan.pipeline_.run(data, workspace);
  }
}

void Plan::run_protecting_inputs(void* const* data, Workspace workspace) const {
  if (!guard_.needs_copies(data)) return pipeline_.run(data, workspace);
  guard_.with_copies(data, workspace,
                     [this, &workspace](void* const* addresses, std::span<const bool> without_gaps) {
                       if (without_gaps.empty()) return pipeline_.run(addresses, workspace);
                       // Other strides may give other stages, which have hazards and checks of their own.
                       std::shared_ptr<const Plan> holder;
                       const Plan& variant = variant_without_gaps(without_gaps, holder);
                       variant.index_guard_.check(addresses, workspace);
                       variant.run_protecting_inputs(addresses, workspace);
                     });
}

const Plan& Plan::variant_without_gaps(std::span<const bool> inputs,
                                       std::shared_ptr<const Plan>& holder) const {
  const std::shared_ptr<const Plan>* first = first_without_gaps_.load(std::memory_order_acquire);
  const auto is_alike = [&](std::size_t input) {
    return inputs[input] == ((*first)->signature_.operands[input] != signature_.operands[input]);
  };
  if (first != nullptr && std::ranges::all_of(std::views::iota(std::size_t{0}, inputs.size()), is_alike))
    return **first;

  Signature signature = signature_;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input]) signature.operands[input] = without_gaps(signature.operands[input]);
  }
  holder = find_plan(std::move(signature), Need::kAny);
  auto kept = std::make_unique<const std::shared_ptr<const Plan>>(holder);
  const bool is_first = first == nullptr && first_without_gaps_.compare_exchange_strong(first, kept.get());
  return is_first ? **kept.release() : *holder;
}

void Plan::run_in(void* const* data, std::span<std::byte> memory) const {
  std::size_t least = least_workspace_.load(std::memory_order_acquire);
  if (least == kUnknownBytes) [[unlikely]]
    least = workspace_bytes(1);
  if (memory.size() < least) [[unlikely]] {
    signature_.definition->refuse(
        fmt::format("its kernel needs a workspace of {} bytes, but this one has {}", least, memory.size()));
  }
  if (direct_.entry == nullptr) return run_indirectly(data, Workspace(memory));
  direct_.entry(data, direct_.sizes);
}

std::size_t Plan::workspace_bytes(std::int64_t threads) const {
  if (threads < 1) throw Error(fmt::format("workspace_bytes: threads is {}; it must be at least 1", threads));
  if (!compile_variants()) {
    signature_.definition->refuse(
        fmt::format("to run in a workspace, at most {} of its inputs may be the alpha or beta of a matmul; "
                    "multiply by the others instead",
                    kKeptScales));
  }
  const auto lent_for = [this](int team) {
    std::size_t most = std::max({bytes_taken(team), index_guard_.workspace_bytes(team),
                                 number_guard_ ? number_guard_->workspace_bytes() : 0});
    for (const auto& slot : variants_) {
      if (const auto* const variant = slot.load()) most = std::max(most, (*variant)->bytes_taken(team));
    }
    return Workspace::lent_for(most);
  };
  const std::size_t least = lent_for(1);
  least_workspace_.store(least, std::memory_order_release);
  return threads == 1 ? least : lent_for(static_cast<int>(std::min<std::int64_t>(threads, kMaxThreads)));
}

std::size_t Plan::bytes_taken(int threads) const {
  return (rereads_inputs_ ? guard_.workspace_bytes() : 0) + pipeline_.workspace_bytes(threads);
}

bool Plan::compile_variants() const {
  const std::span<const int> scales = signature_.definition->graph().matmul_scales();
  if (scales.size() > kKeptScales) return false;
  for (unsigned zeros = 1; zeros < 1U << scales.size(); ++zeros) {
    const auto is_zero = [&](int scale) {
      return std::bitset<kKeptScales>(zeros).test(std::ranges::find(scales, scale) - scales.begin());
    };
    std::shared_ptr<const Plan> holder;
    variant_where(is_zero, holder);
  }
  return true;
}

const Plan& Plan::select_variant(void* const* data, std::shared_ptr<const Plan>& holder) const {
  return variant_where(
      [&](int scale) { return is_zero_scalar(data[scale], signature_.operands[scale].dtype); }, holder);
}

template <class IsZero>
const Plan& Plan::variant_where(const IsZero& is_zero, std::shared_ptr<const Plan>& holder) const {
  const std::span<const int> scales = signature_.definition->graph().matmul_scales();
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
    if ((*occupant)->signature_.zero_scales == holder->signature_.zero_scales) break;
  }
  return *holder;
}

}  // namespace shapejit::runtime
