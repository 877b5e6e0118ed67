#include "fuzz/verdict.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

#include "calls/placed.hpp"
#include "runtime/host.hpp"

namespace shapejit::test {

runtime::Overrides random_overrides(Random& random) {
  plan::Machine machine{.target = runtime::host_machine().target};
  if (machine.target.avx512() && random.percent(50)) machine.target = {x86::Isa::kAvx2};
  if (random.percent(15)) machine.target.register_limit = random.between(x86::Target::kMinRegisters, 16);
  if (random.percent(35)) machine = {machine.target, 4 << 10, 16 << 10, 32 << 10};
  machine.core = &plan::all_cores()[random.bits() % plan::all_cores().size()];
  return {.machine = machine,
          .threads = random.pick({1, 1, 2, 3}),
          .changing_amounts = random.percent(40) ? random.bits() : 0};
}

void check_or_abort(const Case& c, Random& random) {
  const bool by_kernel = !c.has_overlap() && random.percent(35);
  const Route in_c = by_kernel ? Route::kKernelInC : Route::kCallInC;
  const Route in_cpp = by_kernel ? Route::kKernel : Route::kCall;
  const PlacedCase placed(c, random.pick({GuardedMemory::Edge::kEnd, GuardedMemory::Edge::kStart}));
  const std::string fault = placed.fault_by(random.percent(20) ? in_cpp : in_c);
  if (!fault.empty()) abort_with(c, fault);
}

void abort_with(const Case& c, const std::string& complaint) {
  const runtime::Overrides& overrides = runtime::options().overrides;
  const plan::Machine machine = runtime::current_machine();
  fmt::print(stderr, "FAILED: {}  for {} with {} registers, an L1 of {} and {} threads\n{}\n",
             c.description(), runtime::isa_name(machine.target.isa), machine.target.register_limit,
             machine.l1_bytes, overrides.threads, complaint);
  std::abort();
}

}  // namespace shapejit::test
