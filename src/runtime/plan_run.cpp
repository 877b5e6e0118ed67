// Running a Plan that is more than one direct call on separate operands.

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/cache/plan_cache.hpp"
#include "runtime/plan.hpp"
#include "runtime/report/counters.hpp"
#include "runtime/safety/overlap.hpp"
#include "runtime/scratch.hpp"

namespace shapejit::runtime {
namespace {

// Giving up on two outputs refuses the call, so it takes some tens of milliseconds.
constexpr std::int64_t kOutputOverlapSteps = 1 << 20;
// Giving up on an input only costs a copy.
constexpr std::int64_t kInputOverlapSteps = 64;
constexpr std::size_t kCopyAlignment = 64;

// By its bits, so that the caller's denormals-are-zero mode plays no part.
bool is_zero_scalar(const void* scalar, DType dtype) {
  if (dtype == DType::kBool) return *static_cast<const std::uint8_t*>(scalar) == 0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, scalar, sizeof(bits));
  return (dtype == DType::kF64 ? bits << 1U : bits) == 0;
}

}  // namespace

bool Plan::has_zero_scale(void* const* data) const {
  for (const int scale : signature_.definition->graph().matmul_scales()) {
    if (is_zero_scalar(data[scale], signature_.operands[scale].dtype)) return true;
  }
  return false;
}

void Plan::call_with_care(void* const* data) const {
  if (scaled_.entry != nullptr && is_plainly_safe(data) && !has_zero_scale(data)) {
    check_numbers(data);
    scaled_.entry(data, scaled_.count, scaled_.second_count);
    return;
  }
  check_addresses(data);
  check_numbers(data);
  std::shared_ptr<const Plan> holder;
  select_variant(data, holder).run_protecting_inputs(data);
}

void Plan::run_indirectly(void* const* data) const {
  check_numbers(data);
  if (scaled_.entry != nullptr && !has_zero_scale(data)) {
    scaled_.entry(data, scaled_.count, scaled_.second_count);
    return;
  }
  std::shared_ptr<const Plan> holder;
  const Plan& plan = select_variant(data, holder);
  // The caller cannot know that we split a function, and that a later stage needs what an earlier one
  // replaces.
  if (plan.stages_.size() > 1) {
    plan.run_protecting_inputs(data);
  } else {
    plan.run_stages(data);
  }
}

void Plan::check_addresses(void* const* data) const {
  for (std::size_t i = 0; i < operand_count_; ++i) {
    if (data[i] == nullptr && !spans_[i].empty())
      signature_.definition->refuse(signature_.operand_text(i) + " has null data");
  }
  for (std::size_t b = input_count_; b < operand_count_; ++b) {
    for (std::size_t a = input_count_; a < b; ++a) {
      if (!spans_meet(data, a, b)) continue;
      const Overlap found =
          overlap(signature_.operands[a], signature_.operands[b], distance(data, a, b), kOutputOverlapSteps);
      if (found == Overlap::kNo) continue;
      signature_.definition->refuse(
          signature_.operand_text(b) +
          (found == Overlap::kYes ? " overlaps " : " cannot be shown not to overlap ") +
          signature_.operand_text(a) + "; outputs must not share memory");
    }
  }
}

bool Plan::is_clobbered(void* const* data, std::size_t input) const {
  for (std::size_t output = input_count_; output < operand_count_; ++output) {
    if (!spans_meet(data, input, output)) continue;
    const Hazard hazard = hazards_.between(input, output - input_count_);
    if (hazard == Hazard::kNone || (hazard == Hazard::kUnlessInPlace && data[input] == data[output]))
      continue;
    if (overlap(signature_.operands[input], signature_.operands[output], distance(data, input, output),
                kInputOverlapSteps) != Overlap::kNo) {
      return true;
    }
  }
  return false;
}

void Plan::run_protecting_inputs(void* const* data) const {
  for (std::size_t input = 0; input < input_count_; ++input) {
    if (is_clobbered(data, input)) {
      run_on_copies(data);
      return;
    }
  }
  run_stages(data);
}

// A copy keeps its input's strides, so the same kernels run and give the same bits. Pages in its gaps stay
// untouched.
void Plan::run_on_copies(void* const* data) const {
  const Scratch address_list(operand_count_ * (sizeof(void*) + sizeof(std::size_t)));
  auto* const addresses = reinterpret_cast<void**>(address_list.data());
  auto* const ends = reinterpret_cast<std::size_t*>(addresses + operand_count_);  // of each copy, or 0
  std::size_t bytes = 0;
  for (std::size_t input = 0; input < input_count_; ++input) {
    ends[input] = 0;
    if (!is_clobbered(data, input)) continue;
    if (bytes > kMaxSpanBytes)
      signature_.definition->refuse("the inputs that overlap an output are too large to copy");
    bytes += (-bytes % kCopyAlignment) + static_cast<std::size_t>(spans_[input].size());
    ends[input] = bytes;
  }

  const Scratch copies(bytes);
  std::copy_n(data, operand_count_, addresses);
  for (std::size_t input = 0; input < input_count_; ++input) {
    if (ends[input] == 0) continue;
    addresses[input] = copies.data() + ends[input] - spans_[input].end;
    copy_elements(signature_.operands[input], data[input], addresses[input]);
    count(&Statistics::overlap_copies);
  }
  run_stages(addresses);
}

void Plan::run_stages(void* const* data) const {
  if (temporary_offsets_.empty()) {
    for (const auto& stage : stages_) stage->run(data);
    return;
  }
  const Scratch scratch(scratch_bytes_);
  auto* const buffers = reinterpret_cast<void**>(scratch.data());
  void** next = std::copy_n(data, operand_count_, buffers);
  for (const std::size_t offset : temporary_offsets_) *next++ = scratch.data() + offset;
  for (const auto& stage : stages_) stage->run(buffers);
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
