#include "runtime/host.hpp"

#include <cpuid.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string>
#include <vector>

#include "ir/formatting.hpp"
#include "ir/lasting.hpp"
#include "runtime/cache_sizes.hpp"
#include "runtime/options.hpp"
#include "runtime/threads/cpu_quota.hpp"

namespace shapejit::runtime {
namespace {

// Those of the main thread, from which TBB's workers take theirs.
std::vector<int> allowed_cpus() {
  constexpr int kMostCpus = 8192;  // that Linux can be built for
  std::array<cpu_set_t, kMostCpus / CPU_SETSIZE> mask{};
  sched_getaffinity(getpid(), sizeof(mask), mask.data());
  std::vector<int> cpus;
  for (int cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

// Not from sysconf, which reports a whole socket's L3 on AMD.
const CacheSizes& host_caches() {
  return lasting([] {
    const CacheSizes listed = read_cache_sizes("/sys/devices/system/cpu", allowed_cpus());
    return listed != CacheSizes{} ? listed : cache_sizes_from_cpuid();
  });
}

constexpr std::array kCacheLevels{&plan::Machine::l1_bytes, &plan::Machine::l2_bytes,
                                  &plan::Machine::l3_bytes};

}  // namespace

const plan::Machine& host_machine() {
  return lasting([] {
    plan::Machine machine{.target = x86::host_target(), .core = &plan::core_of(x86::host_core_id())};
    for (std::size_t level = 0; level < kCacheLevels.size(); ++level) {
      if (host_caches()[level] != 0) machine.*kCacheLevels[level] = host_caches()[level];
    }
    return machine;
  });
}

std::string describe_host_caches() {
  std::string text;
  for (std::size_t level = 0; level < kCacheLevels.size(); ++level) {
    text += fmt::format("{}L{} {} KB{}", level == 0 ? "" : ", ", level + 1,
                        host_machine().*kCacheLevels[level] / 1024,
                        host_caches()[level] == 0 ? " (assumed)" : "");
  }
  return text;
}

int host_cpu_quota() {
  return lasting([] { return read_cpu_quota("/").value_or(INT_MAX); });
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
  if (settings.max_isa != x86::Isa::kAvx512) target.has_vnni = false;
  return machine;
}

}  // namespace shapejit::runtime
