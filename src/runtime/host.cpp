#include "runtime/host.hpp"

#include <algorithm>
#include <fstream>
#include <string>

#include "runtime/options.hpp"

namespace shapejit::runtime {
namespace {

// From sysfs, since sysconf reports a whole socket's L3 on AMD. A level that is not listed keeps its default.
void read_cache_sizes(plan::Machine& machine) {
  for (int index = 0;; ++index) {
    const std::string folder = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    int level = 0;
    std::string type;
    std::int64_t kilobytes = 0;
    if (!(std::ifstream(folder + "/level") >> level)) return;
    std::ifstream(folder + "/type") >> type;
    std::ifstream(folder + "/size") >> kilobytes;
    if (type == "Instruction" || kilobytes <= 0) continue;
    if (level == 1) machine.l1_bytes = kilobytes * 1024;
    if (level == 2) machine.l2_bytes = kilobytes * 1024;
    if (level == 3) machine.l3_bytes = kilobytes * 1024;
  }
}

}  // namespace

const plan::Machine& host_machine() {
  static const plan::Machine host = [] {
    plan::Machine machine{.target = x86::host_target(),
                          .skylake_server = x86::host_is_skylake_server(),
                          .zen = x86::host_is_zen()};
    read_cache_sizes(machine);
    return machine;
  }();
  return host;
}

plan::Machine current_machine() {
  const Options& settings = options();
  plan::Machine machine = settings.overrides.machine.value_or(host_machine());
  x86::Target& target = machine.target;
  target.isa = std::min(target.isa, settings.max_isa);
  if (!target.avx512() && target.bf16_dot == x86::PairDot::kNative) target.bf16_dot = x86::PairDot::kAbsent;
  return machine;
}

}  // namespace shapejit::runtime
