#include "runtime/host.hpp"

#include <cpuid.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <string>

#include "ops/operator.hpp"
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

// A child would wait for ever on a table that another of its parent's threads was still building.
void finish_first_use() noexcept {
  try {
    host_machine();
    ops::overloads_of("");
  } catch (const std::bad_alloc&) {
    return;  // then nobody is building it
  }
}

[[maybe_unused]] const int kFirstUseForkHandler = pthread_atfork(finish_first_use, nullptr, nullptr);

}  // namespace

const plan::Machine& host_machine() {
  static const plan::Machine host = [] {
    plan::Machine machine{.target = x86::host_target(),
                          .skylake_server = x86::host_is_skylake_server(),
                          .zen = x86::host_is_zen(),
                          .halves_wide_vectors = x86::host_halves_wide_vectors()};
    read_cache_sizes(machine);
    return machine;
  }();
  return host;
}

std::string processor_name() {
  constexpr unsigned kFirstNameLeaf = 0x8000'0002;
  std::array<unsigned, 13> words{};  // the last ends the text
  for (unsigned leaf = 0; leaf < 3; ++leaf) {
    unsigned* const part = &words[4 * leaf];
    __get_cpuid(kFirstNameLeaf + leaf, &part[0], &part[1], &part[2], &part[3]);
  }
  std::string name = reinterpret_cast<const char*>(words.data());
  name.erase(name.find_last_not_of(' ') + 1);
  return name.erase(0, name.find_first_not_of(' '));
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
