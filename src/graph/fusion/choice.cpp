#include "graph/fusion/choice.hpp"

#include <algorithm>

namespace shapejit::graph {
namespace {

// With more uses than the first, their copies together must have no more instructions than the second, so
// that kernels stay quick to compile.
constexpr std::size_t kFewUses = 8;
constexpr double kMostRepeatedInstructions = 512;
// Repeats load from shifted places, across the ends of lines, and compete for registers.
constexpr double kRepeatHandicap = 2;
// A store first fetches its line.
constexpr double kReadsInAStore = 1.5;

// No gain in speed is worth a temporary that dwarfs the operands, since there may be no memory for it.
bool is_too_large_to_store(const Need& need, double bytes) {
  constexpr double kHarmlessBytes = 64 << 20;
  return !need.suits_blocks && bytes > std::max(kHarmlessBytes, 4 * static_cast<double>(need.operand_bytes));
}

}  // namespace

Choice choose_to_store(const Need& need, const Work& work, const Costs& costs) {
  const auto elements = static_cast<double>(need.elements);
  const double bytes = elements * need.element_bytes;
  const double per_byte = costs.per_byte(bytes + elements * work.bytes);
  const double trip =
      bytes * (need.suits_blocks ? costs.per_byte(static_cast<double>(costs.l2_bytes)) : per_byte);
  const double storing = need.is_stored_anyway ? 0 : Costs::kStage + kReadsInAStore * trip;
  const double through_memory = storing + need.passes * trip;
  const auto computing = [&](double evaluations, double passes) {
    return costs.to_compute(evaluations * work.instructions) + passes * elements * work.bytes * per_byte;
  };

  Choice choice{.elements = need.elements, .repeats = need.evaluations / elements};
  choice.repeating = computing(elements + kRepeatHandicap * (need.evaluations - elements), need.passes) +
                     std::min(work.sums, 1.0) * through_memory +
                     static_cast<double>(need.uses - 1) * work.joints * Costs::kStage;
  choice.storing = (need.is_stored_anyway ? 0 : computing(elements, 1)) + through_memory +
                   costs.to_compute(need.evaluations * std::max(1, need.element_bytes / 4));
  const bool is_too_long =
      need.uses > kFewUses && static_cast<double>(need.uses) * work.instructions > kMostRepeatedInstructions;
  choice.is_stored =
      (is_too_long || choice.storing < choice.repeating) && !is_too_large_to_store(need, bytes);
  return choice;
}

}  // namespace shapejit::graph
