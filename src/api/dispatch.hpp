#pragma once

#include <alloca.h>

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "plan/contraction/weights.hpp"
#include "runtime/cache/call_table.hpp"
#include "runtime/cache/plan_cache.hpp"
#include "runtime/host.hpp"
#include "runtime/report/report.hpp"

// The path of a call, for C and C++ alike. Each kind of operand T has three overloads:
//   raw_operand(const T&)                             its key in the thread's table
//   layout_of(const T&, const Definition&, operand)   its layout, or an Error if it has none
//   address_of(const T&)                              its first element
// An input also has format_code(const T&), which says how it was packed.

namespace shapejit::api {

template <class T>
void append_layouts(const runtime::Definition& definition, std::span<const T> operands,
                    std::vector<ops::Layout>& layouts) {
  const std::size_t first = layouts.size();
  for (const T& operand : operands) layouts.push_back(layout_of(operand, definition, layouts.size()));
  runtime::check_operands(definition, std::span(layouts).subspan(first), first);
}

template <class In>
std::vector<ops::Layout> infer(const runtime::Definition& definition, std::span<const In> inputs) {
  std::vector<ops::Layout> layouts;
  append_layouts(definition, inputs, layouts);
  return runtime::infer_results(definition, layouts);
}

// Where there are no outputs, it has those that it puts in `results`.
template <class In, class Out>
runtime::Signature signature_of(const runtime::Definition& definition, std::span<const In> inputs,
                                std::span<const Out> outputs, std::vector<ops::Layout>& results) {
  runtime::Signature signature{.definition = definition.shared_from_this(),
                               .machine = runtime::current_machine(),
                               .is_timed = !runtime::options().trace.empty()};
  std::vector<ops::Layout>& layouts = signature.operands;
  layouts.reserve(definition.input_count() + definition.output_count());
  append_layouts(definition, inputs, layouts);
  append_layouts(definition, outputs, layouts);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto format = formats::Format::from_code(format_code(inputs[i]));
    if (!format || !format->is_packed()) continue;
    signature.packed_inputs.push_back(
        plan::packed_input(static_cast<int>(i), layouts[i], *format, signature.machine.target));
  }
  if (outputs.empty()) {
    results = runtime::infer_results(definition, layouts);
    for (const ops::Layout& result : results) runtime::clear_unused_strides(layouts.emplace_back(result));
  }
  return signature;
}

template <class In, class Out>
[[gnu::noinline]] const runtime::CallTable::Entry& add_entry(runtime::CallTable& table,
                                                             const runtime::Definition& definition,
                                                             std::span<const In> inputs,
                                                             std::span<const Out> outputs,
                                                             runtime::Need need) {
  runtime::CallTable::Entry entry;
  entry.hold(runtime::find_plan(signature_of(definition, inputs, outputs, entry.results), need));
  return table.insert(definition, inputs, outputs, std::move(entry));
}

[[gnu::noinline]] inline void make_exact_when_due(runtime::CallTable::Entry& entry, runtime::Need need) {
  if (need == runtime::Need::kExact || entry.plan->grows_hot())
    entry.hold(runtime::find_plan(entry.plan->signature(), runtime::Need::kExact));
}

// The caller has checked the counts. With no outputs, the plan is for those in the entry's `results`.
template <class In, class Out>
[[gnu::always_inline]] inline const runtime::CallTable::Entry& find_entry(
    runtime::CallTable& table, const runtime::Definition& definition, std::span<const In> inputs,
    std::span<const Out> outputs, runtime::Need need = runtime::Need::kAny) {
  runtime::CallTable::Entry* const entry = table.find(definition, inputs, outputs);
  if (entry == nullptr) return add_entry(table, definition, inputs, outputs, need);
  if (entry->is_general) [[unlikely]]
    make_exact_when_due(*entry, need);
  return *entry;
}

template <class In, class Out>
[[gnu::always_inline]] inline void call_plan(const runtime::CallTable& table, const runtime::Plan& plan,
                                             std::span<const In> inputs, std::span<const Out> outputs) {
  // The graph's limits on inputs and outputs hold this to 16 KB.
  auto* const data = static_cast<void**>(alloca((inputs.size() + outputs.size()) * sizeof(void*)));
  for (std::size_t i = 0; i < inputs.size(); ++i) data[i] = address_of(inputs[i]);
  for (std::size_t i = 0; i < outputs.size(); ++i) data[inputs.size() + i] = address_of(outputs[i]);
  if (table.reports_calls()) [[unlikely]] {
    runtime::call_and_report(plan, data);
  } else {
    plan.call(data);
  }
}

template <class In, class Out>
[[gnu::always_inline]] inline void call(const runtime::Definition& definition, std::span<const In> inputs,
                                        std::span<const Out> outputs) {
  runtime::CallTable& table = runtime::CallTable::current();
  call_plan(table, *find_entry(table, definition, inputs, outputs).plan, inputs, outputs);
}

}  // namespace shapejit::api
