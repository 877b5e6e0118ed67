#include <shapejit/options.hpp>
#include <shapejit/statistics.hpp>

#include "runtime/call_table.hpp"
#include "runtime/counters.hpp"
#include "runtime/host.hpp"
#include "runtime/options.hpp"
#include "runtime/plan_cache.hpp"
#include "runtime/routine_cache.hpp"

namespace shapejit {

void set_option(std::string_view name, std::string_view value) {
  runtime::set_option(name, value);
  runtime::enforce_cache_budget();
}

void set_option(std::string_view name, std::int64_t value) { set_option(name, std::to_string(value)); }

std::string get_option(std::string_view name) { return runtime::get_option(name); }

std::string_view instruction_set() {
  const x86::Isa isa = runtime::current_machine().target.isa;
  return runtime::isa_name(isa != x86::Isa::kNone && runtime::has_executable_memory() ? isa
                                                                                      : x86::Isa::kNone);
}

void clear_cache() {
  runtime::clear_plans();
  runtime::CallTable::current();  // lets go of this thread's plans now; other threads do on their next call
}

Statistics statistics() { return runtime::read_counters(); }

}  // namespace shapejit
