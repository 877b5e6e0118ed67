#include "end_to_end/setting.hpp"

#include <cpuid.h>

namespace shapejit::test {
namespace {

bool has_avx_vnni() {
  unsigned eax = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) != 0 && (eax & bit_AVXVNNI) != 0;
}

}  // namespace

std::vector<Setting> instruction_sets() {
  const x86::Target host = x86::host_target();
  std::vector<Setting> settings;
  for (const x86::Isa isa : {x86::Isa::kNone, x86::Isa::kAvx2, x86::Isa::kAvx512}) {
    if (isa > host.isa) break;
    const plan::Machine machine{.target = isa == host.isa ? host : x86::Target{.isa = isa}};
    settings.push_back({std::string(runtime::isa_name(isa)), {.machine = machine}});
  }
  return settings;
}

std::vector<Setting> all_settings() {
  std::vector<Setting> settings = instruction_sets();
  for (const Setting& usual : instruction_sets()) {
    if (usual.isa() == x86::Isa::kNone) continue;
    plan::Machine scarce = *usual.overrides.machine;
    scarce.core = &plan::core_of({x86::CoreId::Vendor::kAmd, 0x17});
    scarce.target.register_limit = x86::Target::kMinRegisters;
    settings.push_back({usual.name + ", scarce registers", {.machine = scarce}});

    plan::Machine tiny{usual.overrides.machine->target, 4 << 10, 16 << 10, 32 << 10};
    if (tiny.target.avx512()) tiny.target.bf16_dot = x86::PairDot::kEmulated;
    // The usual settings have AVX-512 with VNNI and AVX2 without. These have the other two.
    tiny.target.has_vnni = !tiny.target.has_vnni && !tiny.target.avx512() && has_avx_vnni();
    settings.push_back({usual.name + ", tiny caches, 3 threads", {.machine = tiny, .threads = 3}});
  }
  return settings;
}

std::vector<Setting> planners() {
  std::vector<Setting> settings;
  for (Setting setting : all_settings()) {
    plan::Machine& machine = *setting.overrides.machine;
    if (machine.target.register_limit == x86::Target::kMinRegisters) continue;
    settings.push_back(setting);
    if (setting.isa() == x86::Isa::kNone) continue;
    machine.core = &plan::core_of({x86::CoreId::Vendor::kAmd, 0x19});
    settings.push_back({setting.name + ", Zen", setting.overrides});
  }
  return settings;
}

}  // namespace shapejit::test
