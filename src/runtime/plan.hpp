#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "runtime/cache/routine_cache.hpp"
#include "runtime/hazards.hpp"
#include "runtime/safety/footprint.hpp"
#include "runtime/safety/number_guard.hpp"
#include "runtime/signature.hpp"
#include "runtime/stage_runner.hpp"

namespace shapejit::runtime {

// How to run one Signature. It runs on many threads at once.
// `data` always holds the address of each operand's first element: inputs, then outputs.
class Plan {
 public:
  // Schedules, plans and compiles, or throws Error if the operands do not suit the function.
  Plan(Signature signature, plan::Fit fit);
  // Takes all but its one stage from a plan that may grow.
  Plan(Signature signature, const Plan& earlier, std::unique_ptr<StageRunner> stage);
  ~Plan();
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  // Runs under the whole safety contract: refuses null data and outputs that overlap, and copies inputs that
  // do.
  void call(void* const* data) const {
    if (direct_.entry != nullptr && is_plainly_safe(data)) [[likely]] {
      direct_.entry(data, direct_.count, direct_.second_count);
    } else {
      call_with_care(data);
    }
  }

  // Trusts the addresses, but allows exact in-place elementwise use.
  void run(void* const* data) const {
    if (direct_.entry != nullptr) [[likely]] {
      direct_.entry(data, direct_.count, direct_.second_count);
    } else {
      run_indirectly(data);
    }
  }

  // Whether call() and run() refuse some values of run-time scalars, and that part of them by itself.
  bool checks_numbers() const { return number_guard_ != nullptr; }
  void check_numbers(void* const* data) const {
    if (checks_numbers()) number_guard_->check(data);
  }

  plan::Fit fit() const { return fit_; }
  bool is_general() const { return fit_.is_general(); }
  // Counts a call of a general plan, and says whether there have been enough to deserve an exact one.
  bool grows_hot() const { return calls_.fetch_add(1, std::memory_order_relaxed) >= kCallsBeforeExact; }

  // All that run() does, unless its entry is null.
  const DirectCall& direct_call() const { return direct_; }
  std::size_t operand_count() const { return operand_count_; }
  const Signature& signature() const { return signature_; }
  std::span<const std::shared_ptr<const SharedRoutine>> routines() const { return routines_; }
  // About how long it takes on one thread.
  double nanoseconds() const { return nanoseconds_; }
  // About how much memory it holds, leaving out its definition and routines.
  std::int64_t own_bytes() const;

  // Whether calls that differ in one extent can have their plans made from this one; see plan/growth.hpp.
  bool may_grow() const { return may_grow_; }
  // The stage for such a call, or null for any other.
  std::unique_ptr<StageRunner> grown_stage(const Signature& later) const;

 private:
  // A function with up to three run-time scales keeps every variant; the rest are looked up on each call.
  static constexpr std::size_t kKeptVariants = 7;
  // More than the layers of a model, which each meet a passing shape once.
  static constexpr std::int64_t kCallsBeforeExact = 512;

  // Two operands whose spans must not meet, unless one is exactly the other and that is allowed.
  struct Clearance {
    std::uint16_t from;
    std::uint16_t to;
    bool allows_in_place;
    std::int64_t first;  // the spans meet at `count` distances from this one on
    std::uint64_t count;
  };

  // Whether a call needs nothing refused and nothing copied, as far as spans can tell.
  bool is_plainly_safe(void* const* data) const {
    for (std::size_t i = 0; i < operand_count_; ++i) {
      if (data[i] == nullptr) [[unlikely]]
        return false;
    }
    for (const Clearance& pair : clearances_) {
      const std::int64_t apart = distance(data, pair.from, pair.to);
      if (static_cast<std::uint64_t>(apart) - static_cast<std::uint64_t>(pair.first) >= pair.count) [[likely]]
        continue;
      if (apart != 0 || !pair.allows_in_place) return false;
    }
    return true;
  }

  bool spans_meet(void* const* data, std::size_t a, std::size_t b) const {
    const std::int64_t apart = distance(data, a, b);
    return apart < spans_[a].end - spans_[b].begin && apart > spans_[a].begin - spans_[b].end;
  }

  static std::int64_t distance(void* const* data, std::size_t from, std::size_t to) {
    return static_cast<std::int64_t>(std::bit_cast<std::uintptr_t>(data[to]) -
                                     std::bit_cast<std::uintptr_t>(data[from]));
  }

  void check_outputs_have_distinct_elements() const;
  void list_clearances();
  void lay_out_scratch(const graph::Schedule& schedule);

  void call_with_care(void* const* data) const;
  void run_indirectly(void* const* data) const;
  void check_addresses(void* const* data) const;
  bool is_clobbered(void* const* data, std::size_t input) const;
  void run_protecting_inputs(void* const* data) const;
  void run_on_copies(void* const* data) const;
  void run_stages(void* const* data) const;

  bool has_zero_scale(void* const* data) const;
  // This plan, or its variant for the scales that are zero. `holder` keeps alive one that is not kept here.
  const Plan& select_variant(void* const* data, std::shared_ptr<const Plan>& holder) const;

  DirectCall direct_;
  std::size_t input_count_;
  std::size_t operand_count_;
  std::vector<Clearance> clearances_;  // only if direct_ or scaled_ is set

  // The one direct call of a plan that looks at its run-time scalars first, good while no scale is zero.
  DirectCall scaled_;
  std::shared_ptr<const NumberGuard> number_guard_;
  Signature signature_;
  plan::Fit fit_;
  mutable std::atomic<std::int64_t> calls_{0};
  std::vector<Span> spans_;
  Hazards hazards_;
  std::vector<std::shared_ptr<const SharedRoutine>> routines_;
  std::vector<std::unique_ptr<StageRunner>> stages_;
  std::vector<std::size_t> temporary_offsets_;  // into scratch, after the addresses of all buffers
  std::size_t scratch_bytes_ = 0;
  double nanoseconds_ = 0;
  bool may_grow_ = false;
  mutable std::array<std::atomic<const std::shared_ptr<const Plan>*>, kKeptVariants> variants_{};
};

// The stages of a signature.
graph::Schedule schedule_of(const Signature& signature);

}  // namespace shapejit::runtime
