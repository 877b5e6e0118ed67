#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include "ir/formatting.hpp"
#include "runtime/cache/call_table.hpp"
#include "runtime/cache/plan_cache.hpp"
#include "runtime/cache/routine_cache.hpp"
#include "runtime/host.hpp"
#include "runtime/options.hpp"
#include "runtime/report/counters.hpp"
#include "runtime/report/trace.hpp"
#include "runtime/scratch_shelf.hpp"
#include "runtime/threads/parallel.hpp"

namespace shapejit {

void set_option(std::string_view name, std::string_view value) {
  runtime::set_option(name, value);
  runtime::enforce_cache_budget();
}

std::string get_option(std::string_view name) { return runtime::get_option(name); }

std::string_view instruction_set() {
  const x86::Isa isa = runtime::current_machine().target.isa;
  return runtime::isa_name(isa != x86::Isa::kNone && runtime::has_executable_memory() ? isa
                                                                                      : x86::Isa::kNone);
}

std::string info() {
  std::string text;
  const auto add = [&text](std::string_view label, std::string_view value) {
    text += fmt::format("{:22}{}\n", label, value.empty() ? "none" : value);
  };
  const plan::Machine& host = runtime::host_machine();
  add("processor", runtime::processor_name());
  add("its instruction set", std::string(runtime::isa_name(host.target.isa)) +
                                 (host.target.bf16_dot == x86::PairDot::kNative ? ", with bf16" : "") +
                                 (host.target.has_vnni ? ", with VNNI" : ""));
  add("planned as", host.core->name);
  add("caches", runtime::describe_host_caches());
  add("executable memory", runtime::has_executable_memory() ? "allowed" : "denied");
  add("kernels", instruction_set() == "none" ? "interpreted" : instruction_set());
  add("threads", fmt::to_string(runtime::available_threads()));
  for (const auto& [variable, value] : runtime::list_options()) add(variable, value);
  return text;
}

Timings take_timings() { return runtime::take_timings(); }

void clear_cache() {
  runtime::clear_plans();
  runtime::CallTable::current();  // lets go of the plans in every thread's table
  runtime::free_idle_scratch();
}

Statistics statistics() { return runtime::read_counters(); }

}  // namespace shapejit
