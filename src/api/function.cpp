#include <shapejit/function.hpp>

#include <alloca.h>

#include <memory>

#include "api/dispatch.hpp"
#include "api/internal.hpp"
#include "api/view_operands.hpp"
#include "api/weights.hpp"
#include "ir/formatting.hpp"
#include "ops/suggestion.hpp"

namespace shapejit {
namespace {

using detail::InputList;
using detail::InputRef;
using detail::OutputList;
using detail::OutputRef;
using Inputs = std::span<const InputRef>;
using Outputs = std::span<const OutputRef>;

// Gives what kUse(definition, inputs, outputs) does. There may be no outputs where that `infers_outputs`.
template <auto kUse>
[[gnu::noinline]] auto with_operands(const Function& function, const InputList& inputs,
                                     const OutputList& outputs, bool infers_outputs) try {
  const runtime::Definition& definition = FunctionAccess::definition(function);
  const api::Weights* const weights = FunctionAccess::weights(function).get();
  api::check_counts(definition, weights, inputs.size(),
                    infers_outputs && outputs.size() == 0 ? definition.output_count() : outputs.size());
  // The graph's limits on inputs and outputs hold these to 40 KB.
  auto* const in = static_cast<InputRef*>(alloca(definition.input_count() * sizeof(InputRef)));
  auto* const out = static_cast<OutputRef*>(alloca(outputs.size() * sizeof(OutputRef)));
  inputs.copy_to(in);
  if (weights != nullptr)
    std::uninitialized_copy_n(weights->values().begin(), api::count_of(weights), in + inputs.size());
  outputs.copy_to(out);
  return kUse(definition, Inputs(in, definition.input_count()), Outputs(out, outputs.size()));
} catch (const graph::OperatorError& error) {
  runtime::Source::point_to(FunctionAccess::source(function).get(), error);
}

std::vector<Tensor> make_results(const runtime::Definition& definition, Inputs inputs, Outputs none) {
  runtime::CallTable& table = runtime::CallTable::current();
  const auto& entry = api::find_entry(table, definition, inputs, none);
  std::vector<Tensor> results;
  results.reserve(entry.results.size());
  for (const ops::Layout& layout : entry.results)
    results.emplace_back(layout.dtype, layout.shape, layout.strides);
  api::call_plan(table, *entry.plan, inputs, std::span<const Tensor>(results));
  return results;
}

std::vector<View> describe_results(const runtime::Definition& definition, Inputs inputs, Outputs /*none*/) {
  std::vector<View> results;
  for (const ops::Layout& layout : api::infer(definition, inputs))
    results.emplace_back(nullptr, layout.dtype, layout.shape, layout.strides);
  return results;
}

std::shared_ptr<const runtime::Plan> find_exact_plan(const runtime::Definition& definition, Inputs inputs,
                                                     Outputs outputs) {
  return api::find_entry(runtime::CallTable::current(), definition, inputs, outputs, runtime::Need::kExact)
      .plan;
}

runtime::Signature signature_of_call(const runtime::Definition& definition, Inputs inputs, Outputs outputs) {
  std::vector<ops::Layout> results;
  return api::signature_of(definition, inputs, outputs, results);
}

KernelRange specialize_over(const Function& function, std::initializer_list<SizeRange> ranges,
                            const std::function<Operands(std::span<const std::int64_t>)>& operands_for) {
  std::vector<runtime::SizeGrid::Range> axes;
  for (const SizeRange& range : ranges) axes.push_back({range.first, range.last, range.step});
  const runtime::SizeGrid grid(axes);
  if (!function.defined()) FunctionAccess::refuse_unassigned();
  const auto plans =
      runtime::plan_range(grid, FunctionAccess::source(function), [&](std::span<const std::int64_t> sizes) {
        const auto [inputs, outputs] = operands_for(sizes);
        return with_operands<signature_of_call>(function, inputs, outputs, true);
      });
  return KernelAccess::make_range(grid, plans, function);
}

}  // namespace

void FunctionAccess::refuse_unassigned() { throw Error("this Function has not been assigned"); }

std::vector<Tensor> FunctionAccess::call_for_all(const Function& function, Inputs inputs) {
  return make_results(*function.definition_, inputs, {});
}

void FunctionAccess::call_into(const Function& function, Inputs inputs, Outputs outputs) {
  api::call(*function.definition_, inputs, outputs);
}

Function Function::parse(std::string_view text) {
  auto definition = runtime::Definition::parse(text);
  return FunctionAccess::make(std::move(definition), runtime::Source::of_text(text));
}

std::size_t Function::input_count() const {
  return FunctionAccess::definition(*this).input_count() - api::count_of(weights_.get());
}

std::size_t Function::output_count() const { return FunctionAccess::definition(*this).output_count(); }

void Function::call(const InputList& inputs, const OutputList& outputs) const try {
  if (inputs.needs_converting() || outputs.needs_converting() || weights_ != nullptr)
    return with_operands<api::call<InputRef, OutputRef>>(*this, inputs, outputs, false);
  const runtime::Definition& definition = FunctionAccess::definition(*this);
  definition.check_counts(inputs.size(), outputs.size());
  api::call(definition, Inputs(inputs.data(), inputs.size()), Outputs(outputs.data(), outputs.size()));
} catch (const graph::OperatorError& error) {
  runtime::Source::point_to(source_.get(), error);
}

std::vector<Tensor> Function::call(const InputList& inputs) const {
  return with_operands<make_results>(*this, inputs, {}, true);
}

Tensor Function::call_for_one(Inputs inputs) const try {
  const runtime::Definition& definition = FunctionAccess::definition(*this);
  if (definition.output_count() != 1)
    definition.refuse(fmt::format("has {} results; call() returns them all", definition.output_count()));
  if (weights_ != nullptr) [[unlikely]]
    return call(inputs).front();
  definition.check_counts(inputs.size(), 1);
  runtime::CallTable& table = runtime::CallTable::current();
  const auto& entry = api::find_entry(table, definition, inputs, Outputs());
  const ops::Layout& layout = entry.results.front();
  Tensor result(layout.dtype, layout.shape, layout.strides);
  api::call_plan(table, *entry.plan, inputs, std::span<const Tensor>(&result, 1));
  return result;
} catch (const graph::OperatorError& error) {
  runtime::Source::point_to(source_.get(), error);
}

std::vector<View> Function::infer(const InputList& inputs) const {
  return with_operands<describe_results>(*this, inputs, {}, true);
}

Kernel Function::specialize(const InputList& inputs, const OutputList& outputs) const {
  return KernelAccess::make(with_operands<find_exact_plan>(*this, inputs, outputs, true), *this);
}

KernelRange Function::specialize_range(SizeRange sizes,
                                       const std::function<Operands(std::int64_t)>& operands_for) const {
  return specialize_over(*this, {sizes}, [&](auto point) { return operands_for(point[0]); });
}

KernelRange Function::specialize_range(
    SizeRange first_sizes, SizeRange second_sizes,
    const std::function<Operands(std::int64_t, std::int64_t)>& operands_for) const {
  return specialize_over(*this, {first_sizes, second_sizes},
                         [&](auto point) { return operands_for(point[0], point[1]); });
}

Function detail::promoting_as(const Function& function, std::string_view rules) {
  const auto in_dialect = [&](ops::Dialect dialect) {
    return FunctionAccess::make(FunctionAccess::definition(function).in_dialect(dialect),
                                FunctionAccess::source(function), FunctionAccess::weights(function));
  };
  if (ops::same_but_for_style(rules, "numpy")) return in_dialect(ops::kNumPyDialect);
  for (const DType dtype : kDTypes) {
    if (is_floating(dtype) && ops::same_but_for_style(rules, name_of(dtype)))
      return in_dialect({ops::Dialect::Library::kPyTorch, dtype});
  }
  throw Error(fmt::format(
      "the rules of promotion are numpy, or PyTorch's default dtype such as f64, not '{}'", rules));
}

}  // namespace shapejit
