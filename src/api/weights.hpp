#pragma once

#include <alloca.h>
#include <shapejit/operand.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "runtime/definition.hpp"
#include "runtime/plan.hpp"

namespace shapejit::api {

// The last inputs of a loaded model, which every interface adds to those of its caller. Plans know nothing of
// them, so the cache keeps no weights alive, and models of one architecture share their plans.
class Weights {
 public:
  Weights(std::vector<Input> values, std::vector<ops::Layout> example);

  std::span<const Input> values() const { return values_; }
  // The caller's inputs, as they were when the model was exported.
  std::span<const ops::Layout> example() const { return example_; }
  std::size_t free_inputs() const { return example_.size(); }

  // "input_ids: i64[batch, length], mask: bool[batch, length]"
  std::string free_inputs_text(const runtime::Definition& definition) const;
  std::span<void* const> addresses() const { return addresses_; }

 private:
  std::vector<Input> values_;
  std::vector<void*> addresses_;
  std::vector<ops::Layout> example_;
};

// In all of these, the weights are null for a function that has none, and the operands are the caller's.

inline std::size_t count_of(const Weights* weights) {
  return weights != nullptr ? weights->values().size() : 0;
}

void check_counts(const runtime::Definition& definition, const Weights* weights, std::size_t inputs,
                  std::size_t outputs);

// Gives `use` the addresses of all the plan's operands.
void with_addresses(const runtime::Plan& plan, const Weights* weights, void* const* data, const auto& use) {
  if (weights == nullptr) return use(data);
  // The graph's limits on inputs and outputs hold this to 16 KB.
  auto* const all = static_cast<void**>(alloca(plan.operand_count() * sizeof(void*)));
  void** const outputs =
      std::ranges::copy(weights->addresses(), std::copy_n(data, weights->free_inputs(), all)).out;
  std::copy_n(data + weights->free_inputs(), plan.signature().outputs().size(), outputs);
  use(all);
}

void run_batch(const runtime::Plan& plan, const Weights* weights, void* const* const* arrays,
               std::size_t count);

}  // namespace shapejit::api
