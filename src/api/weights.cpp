#include "api/weights.hpp"

#include <utility>

#include "api/view_operands.hpp"
#include "runtime/run/batch.hpp"

namespace shapejit::api {

Weights::Weights(std::vector<Input> values, std::vector<ops::Layout> example)
    : values_(std::move(values)), example_(std::move(example)) {
  for (const Input& value : values_) addresses_.push_back(address_of(value));
}

std::string Weights::free_inputs_text(const runtime::Definition& definition) const {
  std::vector<std::string> inputs;
  for (const graph::Input& input : definition.graph().inputs().first(free_inputs()))
    inputs.push_back(input.text());
  return fmt::to_string(fmt::join(inputs, ", "));
}

void check_counts(const runtime::Definition& definition, const Weights* weights, std::size_t inputs,
                  std::size_t outputs) {
  if (weights != nullptr && inputs != weights->free_inputs()) {
    throw Error(fmt::format("the model takes the inputs ({}), but the call has {}",
                            weights->free_inputs_text(definition), inputs));
  }
  definition.check_counts(inputs + count_of(weights), outputs);
}

void run_batch(const runtime::Plan& plan, const Weights* weights, void* const* const* arrays,
               std::size_t count) {
  if (weights == nullptr || count == 0) return runtime::run_batch(plan, arrays, count);
  std::vector<std::vector<void*>> repeated;
  std::vector<void* const*> all(arrays, arrays + (plan.operand_count() - count_of(weights)));
  auto place = all.begin() + static_cast<std::ptrdiff_t>(weights->free_inputs());
  for (void* const address : weights->addresses())
    place = all.insert(place, repeated.emplace_back(count, address).data()) + 1;
  runtime::run_batch(plan, all.data(), count);
}

}  // namespace shapejit::api
