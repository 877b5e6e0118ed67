#include "runtime/safety/operand_guard.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime/report/counters.hpp"
#include "runtime/safety/overlap.hpp"
#include "runtime/scratch.hpp"

namespace shapejit::runtime {
namespace {

// A search for overlap that gives up on outputs refuses the call, so it may take tens of milliseconds first.
constexpr std::int64_t kOutputOverlapSteps = 1 << 20;
// Giving up on an input only costs a copy.
constexpr std::int64_t kInputOverlapSteps = 64;
constexpr std::size_t kCopyAlignment = 64;
// A copy leaves out the gaps of an input whose span is larger than this, and so many times its elements.
constexpr std::int64_t kLargestSparseCopyBytes = 1 << 20;
constexpr std::int64_t kSparseness = 8;

}  // namespace

OperandGuard::OperandGuard(const Signature& signature, const graph::Schedule& schedule)
    : operand_count_(signature.operands.size()),
      input_count_(signature.inputs().size()),
      signature_(&signature),
      spans_(operand_count_),
      hazards_(plan::find_hazards(schedule, input_count_, operand_count_ - input_count_)) {
  check_outputs_have_distinct_elements();
  std::ranges::transform(signature.operands, spans_.begin(), span_of);
  // A quantized weight is far smaller than its span, and no output can lie in it.
  for (const graph::PackedInput& packed : signature.packed_inputs) {
    if (!packed.format.is_quantized()) continue;
    for (std::size_t at = packed.input; at < hazards_.kinds.size(); at += input_count_)
      hazards_.kinds[at] = plan::Hazard::kNone;
  }
}

void OperandGuard::check_outputs_have_distinct_elements() const {
  for (std::size_t output = input_count_; output < operand_count_; ++output) {
    const Overlap found = overlaps_itself(signature_->operands[output], kOutputOverlapSteps);
    if (found == Overlap::kNo) continue;
    signature_->definition->refuse(
        signature_->operand_text(output) +
        (found == Overlap::kYes ? " overlaps itself" : " cannot be shown not to overlap itself") +
        "; each of its elements needs an address of its own");
  }
}

void OperandGuard::list_clearances() {
  static_assert(graph::kMaxInputs + graph::kMaxOutputs <= UINT16_MAX);
  for (std::size_t output = input_count_; output < operand_count_; ++output) {
    for (std::size_t other = 0; other < output; ++other) {
      const plan::Hazard hazard =
          other < input_count_ ? hazard_between(other, output) : plan::Hazard::kAlways;
      if (hazard == plan::Hazard::kNone || spans_[other].empty() || spans_[output].empty()) continue;
      clearances_.push_back(
          {.from = static_cast<std::uint16_t>(other),
           .to = static_cast<std::uint16_t>(output),
           .allows_in_place = hazard == plan::Hazard::kUnlessInPlace,
           .first = spans_[other].begin - spans_[output].end + 1,
           .count = static_cast<std::uint64_t>(spans_[other].size() + spans_[output].size() - 1)});
    }
  }
}

void OperandGuard::check_addresses(void* const* data) const {
  for (std::size_t i = 0; i < operand_count_; ++i) {
    if (data[i] == nullptr && !spans_[i].empty())
      signature_->definition->refuse(signature_->operand_text(i) + " has null data");
  }
  for (std::size_t b = input_count_; b < operand_count_; ++b) {
    for (std::size_t a = input_count_; a < b; ++a) {
      if (!spans_meet(data, a, b)) continue;
      const Overlap found = overlap(signature_->operands[a], signature_->operands[b], distance(data, a, b),
                                    kOutputOverlapSteps);
      if (found == Overlap::kNo) continue;
      signature_->definition->refuse(
          signature_->operand_text(b) +
          (found == Overlap::kYes ? " overlaps " : " cannot be shown not to overlap ") +
          signature_->operand_text(a) + "; outputs must not share memory");
    }
  }
}

bool OperandGuard::is_clobbered(void* const* data, std::size_t input) const {
  for (std::size_t output = input_count_; output < operand_count_; ++output) {
    if (!spans_meet(data, input, output)) continue;
    const plan::Hazard hazard = hazard_between(input, output);
    if (hazard == plan::Hazard::kNone || (hazard == plan::Hazard::kUnlessInPlace &&
                                          distance(data, input, output) == distance_in_place(input, output)))
      continue;
    if (overlap(signature_->operands[input], signature_->operands[output], distance(data, input, output),
                kInputOverlapSteps) != Overlap::kNo) {
      return true;
    }
  }
  return false;
}

bool OperandGuard::needs_copies(void* const* data) const {
  for (std::size_t input = 0; input < input_count_; ++input) {
    if (is_clobbered(data, input)) return true;
  }
  return false;
}

// A copy keeps its input's strides, so the same kernels run and give the same bits. But a column of a large
// matrix would then touch a fresh page for each element.
bool OperandGuard::is_too_sparse_to_mirror(std::size_t input) const {
  return spans_[input].size() > kLargestSparseCopyBytes &&
         spans_[input].size() / kSparseness > span_of(without_gaps(signature_->operands[input])).size();
}

std::size_t OperandGuard::workspace_bytes() const {
  std::size_t copies = 0;
  for (std::size_t input = 0; input < input_count_; ++input) {
    const auto could_clobber = [&](std::size_t output) {
      const plan::Hazard hazard = hazard_between(input, output);
      if (spans_[input].size() != spans_[output].size() || hazard == plan::Hazard::kNone) return false;
      return hazard == plan::Hazard::kAlways ||
             distance_in_place(input, output) != spans_[input].begin - spans_[output].begin;
    };
    if (!signature_->is_packed(input) &&
        std::ranges::any_of(std::views::iota(input_count_, operand_count_), could_clobber))
      copies += Workspace::taken_by(spans_[input].size());
  }
  return copies == 0 ? 0 : Workspace::taken_by(address_list_bytes()) + copies;
}

void OperandGuard::with_copies(void* const* data, Workspace& workspace, const RunOnCopies& run) const {
  const Scratch address_list(workspace, address_list_bytes());
  auto* const addresses = reinterpret_cast<void**>(address_list.data());
  auto* const ends = reinterpret_cast<std::size_t*>(addresses + operand_count_);  // of each copy, or 0
  const std::span is_without_gaps(reinterpret_cast<bool*>(ends + operand_count_), input_count_);
  std::ranges::fill(is_without_gaps, false);
  const auto layout_of_copy = [&](std::size_t input) {
    return is_without_gaps[input] ? without_gaps(signature_->operands[input]) : signature_->operands[input];
  };
  std::size_t bytes = 0;
  for (std::size_t input = 0; input < input_count_; ++input) {
    ends[input] = 0;
    if (!is_clobbered(data, input)) continue;
    if (bytes > kMaxSpanBytes)
      signature_->definition->refuse("the inputs that overlap an output are too large to copy");
    is_without_gaps[input] = !workspace.is_lent() && is_too_sparse_to_mirror(input);
    bytes += (-bytes % kCopyAlignment) + static_cast<std::size_t>(span_of(layout_of_copy(input)).size());
    ends[input] = bytes;
  }
  const Scratch copies(workspace, bytes);
  std::copy_n(data, operand_count_, addresses);
  for (std::size_t input = 0; input < input_count_; ++input) {
    if (ends[input] == 0) continue;
    addresses[input] = copies.data() + ends[input] - span_of(layout_of_copy(input)).end;
    copy_elements(signature_->operands[input], data[input], layout_of_copy(input), addresses[input]);
    count(&Statistics::overlap_copies);
  }
  run(addresses, is_without_gaps.first(std::ranges::count(is_without_gaps, true) != 0 ? input_count_ : 0));
}

}  // namespace shapejit::runtime
