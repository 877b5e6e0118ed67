#include <shapejit/function.hpp>

#include "api/dispatch.hpp"
#include "api/internal.hpp"
#include "api/view_operands.hpp"
#include "ir/formatting.hpp"

namespace shapejit {
namespace {

using detail::InputRef;
using detail::OutputRef;

template <class In, class Out>
[[gnu::always_inline]] inline void fill_outputs(const runtime::Definition& definition,
                                                std::span<const In> inputs, std::span<const Out> outputs) {
  definition.check_counts(inputs.size(), outputs.size());
  api::call(definition, inputs, outputs);
}

template <class In>
std::vector<Tensor> make_results(const runtime::Definition& definition, std::span<const In> inputs) {
  definition.check_counts(inputs.size(), definition.output_count());
  runtime::CallTable& table = runtime::CallTable::current();
  const auto& entry = api::find_entry(table, definition, inputs, std::span<const Output>());
  std::vector<Tensor> results;
  results.reserve(entry.results.size());
  for (const ops::Layout& layout : entry.results)
    results.emplace_back(layout.dtype, layout.shape, layout.strides);
  api::call_plan(table, *entry.plan, inputs, std::span<const Tensor>(results));
  return results;
}

}  // namespace

void FunctionAccess::call_into(const Function& function, std::span<const InputRef> inputs, OutputRef out) {
  fill_outputs(definition(function), inputs, std::span<const OutputRef>(&out, 1));
}

Function Function::parse(std::string_view text) { return Function(runtime::Definition::parse(text)); }

std::size_t Function::input_count() const { return definition_->input_count(); }

std::size_t Function::output_count() const { return definition_->output_count(); }

void Function::call(std::span<const Input> inputs, std::span<const Output> outputs) const {
  fill_outputs(*definition_, inputs, outputs);
}

void Function::call(std::initializer_list<InputRef> inputs, std::initializer_list<OutputRef> outputs) const {
  fill_outputs(*definition_, std::span(inputs), std::span(outputs));
}

std::vector<Tensor> Function::call(std::span<const Input> inputs) const {
  return make_results(*definition_, inputs);
}

std::vector<Tensor> Function::call(std::initializer_list<InputRef> inputs) const {
  return make_results(*definition_, std::span(inputs));
}

Tensor Function::call_for_one(std::span<const InputRef> inputs) const {
  if (output_count() != 1)
    definition_->refuse(fmt::format("has {} results; call() returns them all", output_count()));
  definition_->check_counts(inputs.size(), 1);
  runtime::CallTable& table = runtime::CallTable::current();
  const auto& entry = api::find_entry(table, *definition_, inputs, std::span<const Output>());
  const ops::Layout& layout = entry.results.front();
  Tensor result(layout.dtype, layout.shape, layout.strides);
  api::call_plan(table, *entry.plan, inputs, std::span<const Tensor>(&result, 1));
  return result;
}

std::vector<View> Function::infer(std::span<const Input> inputs) const {
  definition_->check_counts(inputs.size(), output_count());
  std::vector<View> results;
  for (const ops::Layout& layout : api::infer(*definition_, inputs)) {
    results.emplace_back(nullptr, layout.dtype, layout.shape, layout.strides);
  }
  return results;
}

Kernel Function::specialize(std::span<const Input> inputs, std::span<const Output> outputs) const {
  definition_->check_counts(inputs.size(), outputs.empty() ? output_count() : outputs.size());
  return Kernel(
      api::find_entry(runtime::CallTable::current(), *definition_, inputs, outputs, runtime::Need::kExact)
          .plan);
}

}  // namespace shapejit
