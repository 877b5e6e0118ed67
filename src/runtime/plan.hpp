#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/run/pipeline.hpp"
#include "runtime/safety/index_guard.hpp"
#include "runtime/safety/number_guard.hpp"
#include "runtime/safety/operand_guard.hpp"
#include "runtime/signature.hpp"

namespace shapejit::runtime {

class Plan;

// What a new plan takes from earlier calls of its function.
struct Precedent {
  // Given every amount in the loops of every stage, says which of them change from call to call. It may say
  // nothing, and the plan is then exact.
  std::function<std::vector<bool>(std::span<const std::int64_t> amounts)> find_changes;
  std::shared_ptr<const Plan> latest;  // whose kernels may do again
  bool is_bounded = false;             // as in plan::Context
};

// How to run one Signature: its checks, then its pipeline. It runs on many threads at once.
// `data` always holds the address of each operand's first element: inputs, then outputs.
class Plan {
 public:
  // Schedules, plans and compiles, or throws Error if the operands do not suit the function.
  Plan(Signature signature, const Precedent& precedent);
  ~Plan();
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  // Runs under the whole safety contract.
  void call(void* const* data) const {
    if (direct_.entry != nullptr && guard_.is_plainly_safe(data)) [[likely]] {
      direct_.entry(data, direct_.sizes);
    } else {
      call_with_care(data);
    }
  }

  // Trusts the addresses, but allows exact in-place elementwise use.
  void run(void* const* data) const {
    if (direct_.entry != nullptr) [[likely]] {
      direct_.entry(data, direct_.sizes);
    } else {
      run_indirectly(data, {});
    }
  }

  // The same with no allocation or lock, once workspace_bytes() has been called. Throws Error if the memory
  // is less than that says for one thread.
  void run_in(void* const* data, std::span<std::byte> memory) const;
  // It compiles the variants, and throws Error if there are too many of those.
  std::size_t workspace_bytes(std::int64_t threads) const;
  // Makes the variant for each choice of run-time scales that are zero. False if there are too many to keep.
  bool compile_variants() const;

  // Whether call() and run() refuse some values of run-time scalars or of indices, and that part of them by
  // itself.
  bool checks_numbers() const { return number_guard_ != nullptr || !index_guard_.empty(); }
  void check_numbers(void* const* data, const Workspace& workspace = {}) const {
    if (number_guard_ != nullptr) number_guard_->check(data, workspace);
    if (!index_guard_.empty()) index_guard_.check(data, workspace);
  }

  // Whether its kernels take amounts at run time because those change.
  bool is_general() const { return !changes_.empty(); }
  const std::vector<bool>& changes() const { return changes_; }
  bool is_bounded() const { return is_bounded_; }
  // Counts a call of a general plan, and says whether there have been enough to deserve an exact one.
  bool grows_hot() const { return calls_.fetch_add(1, std::memory_order_relaxed) >= kCallsBeforeExact; }

  // All that run() does, unless its entry is null.
  const DirectCall& direct_call() const { return direct_; }
  std::size_t operand_count() const { return guard_.operand_count(); }
  const Signature& signature() const { return signature_; }
  const Pipeline& pipeline() const { return pipeline_; }
  // About how much memory it holds, leaving out its definition and routines.
  std::int64_t own_bytes() const;

 private:
  // A function with up to three run-time scales keeps every variant; the rest are looked up on each call.
  static constexpr std::size_t kKeptScales = 3;
  static constexpr std::size_t kKeptVariants = (1U << kKeptScales) - 1;
  static constexpr std::size_t kUnknownBytes = SIZE_MAX;
  // More than the layers of a model, which each meet a passing shape once.
  static constexpr std::int64_t kCallsBeforeExact = 512;

  void call_with_care(void* const* data) const;
  void run_indirectly(void* const* data, const Workspace& workspace) const;
  void run_protecting_inputs(void* const* data, Workspace workspace) const;
  std::size_t bytes_taken(int threads) const;
  bool has_zero_scale(void* const* data) const;
  // This plan, or its variant for the scales that are zero. `holder` keeps alive one that is not kept here.
  const Plan& select_variant(void* const* data, std::shared_ptr<const Plan>& holder) const;
  const Plan& variant_without_gaps(std::span<const bool> inputs, std::shared_ptr<const Plan>& holder) const;
  template <class IsZero>
  const Plan& variant_where(const IsZero& is_zero, std::shared_ptr<const Plan>& holder) const;

  DirectCall direct_;
  OperandGuard guard_;
  // The one direct call of a plan that looks at its run-time scalars first, good while no scale is zero.
  DirectCall scaled_;
  std::unique_ptr<const NumberGuard> number_guard_;
  IndexGuard index_guard_;
  Pipeline pipeline_;
  // The caller cannot know that a later stage or a prologue needs an input after an output has replaced it.
  bool rereads_inputs_ = false;
  Signature signature_;
  std::vector<bool> changes_;
  bool is_bounded_;
  mutable std::atomic<std::int64_t> calls_{0};
  mutable std::atomic<std::size_t> least_workspace_{kUnknownBytes};
  mutable std::array<std::atomic<const std::shared_ptr<const Plan>*>, kKeptVariants> variants_{};
  mutable std::atomic<const std::shared_ptr<const Plan>*> first_without_gaps_{nullptr};
};

}  // namespace shapejit::runtime
