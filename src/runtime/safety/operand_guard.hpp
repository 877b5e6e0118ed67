#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "plan/buffers.hpp"
#include "runtime/safety/footprint.hpp"
#include "runtime/signature.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

// Checks the addresses of a call: refuses null data and outputs that overlap, and copies the inputs that an
// output would overwrite too soon. `data` holds the address of each operand's first element.
class OperandGuard {
 public:
  OperandGuard() = default;
  // Refuses an output that overlaps itself. The signature must outlive it.
  OperandGuard(const Signature& signature, const graph::Schedule& schedule);

  // Allows is_plainly_safe(), whose list grows with the inputs times the outputs.
  void list_clearances();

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
      if (!pair.allows_in_place || apart != distance_in_place(pair.from, pair.to)) return false;
    }
    return true;
  }

  void check_addresses(void* const* data) const;
  bool needs_copies(void* const* data) const;
  // Gives `run` the addresses with those of the copies among them. If some copies leave out their inputs'
  // gaps, it says which. In a lent workspace none do, since that would need another plan.
  using RunOnCopies = std::function<void(void* const* data, std::span<const bool> is_without_gaps)>;
  void with_copies(void* const* data, Workspace& workspace, const RunOnCopies& run) const;
  // The most that this takes from a workspace, if outputs overlap inputs only by being the same elements.
  std::size_t workspace_bytes() const;

  std::size_t operand_count() const { return operand_count_; }
  // About how much memory it holds.
  std::size_t bytes() const {
    return clearances_.capacity() * sizeof(Clearance) +
           spans_.size() * (sizeof(Span) + sizeof(std::int64_t)) + hazards_.kinds.size();
  }

 private:
  // Two operands whose spans must not meet, unless one is replaced in place and that is allowed.
  struct Clearance {
    std::uint16_t from;
    std::uint16_t to;
    bool allows_in_place;
    std::int64_t first;  // the spans meet at `count` distances from this one on
    std::uint64_t count;
  };

  bool spans_meet(void* const* data, std::size_t a, std::size_t b) const {
    const std::int64_t apart = distance(data, a, b);
    return apart < spans_[a].end - spans_[b].begin && apart > spans_[a].begin - spans_[b].end;
  }

  static std::int64_t distance(void* const* data, std::size_t from, std::size_t to) {
    return static_cast<std::int64_t>(std::bit_cast<std::uintptr_t>(data[to]) -
                                     std::bit_cast<std::uintptr_t>(data[from]));
  }

  plan::Hazard hazard_between(std::size_t input, std::size_t output) const {
    return hazards_.kinds[(output - input_count_) * input_count_ + input];
  }

  // Only for a pair whose hazard is kUnlessInPlace.
  std::int64_t distance_in_place(std::size_t input, std::size_t output) const {
    return hazards_.anchors[input] - hazards_.anchors[output];
  }

  std::size_t address_list_bytes() const {
    return operand_count_ * (sizeof(void*) + sizeof(std::size_t) + sizeof(bool));
  }
  void check_outputs_have_distinct_elements() const;
  bool is_too_sparse_to_mirror(std::size_t input) const;
  bool is_clobbered(void* const* data, std::size_t input) const;

  std::size_t operand_count_ = 0;
  std::vector<Clearance> clearances_;
  std::size_t input_count_ = 0;
  const Signature* signature_ = nullptr;
  std::vector<Span> spans_;
  plan::Hazards hazards_;
};

}  // namespace shapejit::runtime
