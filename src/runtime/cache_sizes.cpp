#include "runtime/cache_sizes.hpp"

#include <cpuid.h>

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace shapejit::runtime {
namespace {

// Each costs some 15 small files, and Linux numbers the cores of one kind in long runs.
constexpr std::size_t kMostCpusRead = 8;
// No core with AVX2 has less. A virtual machine may claim that all its cores share one L2.
constexpr std::int64_t kLeastL2PartBytes = 256 << 10;

// The length of a list such as "0-3,8". A missing one counts as 1.
int count_listed_cpus(const std::filesystem::path& list) {
  std::ifstream file(list);
  int cpus = 0;
  for (int first = 0; file >> first; file.ignore()) {
    int last = first;
    if (file.peek() == '-') file.ignore() >> last;
    cpus += last - first + 1;
  }
  return std::max(cpus, 1);
}

std::int64_t one_cores_part(std::int64_t bytes, const std::filesystem::path& cpu,
                            const std::filesystem::path& cache) {
  const int threads_in_core = count_listed_cpus(cpu / "topology/thread_siblings_list");
  const int cores = std::max(1, count_listed_cpus(cache / "shared_cpu_list") / threads_in_core);
  return std::min(bytes, std::max(bytes / cores, kLeastL2PartBytes));
}

void lower_to_caches_of(const std::filesystem::path& cpu, CacheSizes& smallest) {
  for (int index = 0;; ++index) {
    const std::filesystem::path cache = cpu / fmt::format("cache/index{}", index);
    std::size_t level = 0;
    std::string type;
    std::int64_t kilobytes = 0;
    if (!(std::ifstream(cache / "level") >> level)) return;
    std::ifstream(cache / "type") >> type;
    std::ifstream(cache / "size") >> kilobytes;
    if (type == "Instruction" || kilobytes <= 0 || level < 1 || level > smallest.size()) continue;
    const std::int64_t bytes = level == 2 ? one_cores_part(kilobytes * 1024, cpu, cache) : kilobytes * 1024;
    if (std::int64_t& known = smallest[level - 1]; known == 0 || bytes < known) known = bytes;
  }
}

// Intel and AMD describe one cache in each subleaf, in the same fields.
CacheSizes caches_in_cpuid_leaf(unsigned leaf) {
  constexpr unsigned kMostSubleaves = 8;
  constexpr unsigned kNoMoreCaches = 0;
  constexpr unsigned kInstructionCache = 2;
  CacheSizes sizes{};
  for (unsigned subleaf = 0; subleaf < kMostSubleaves; ++subleaf) {
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);  // leaves them alone if there is no such leaf
    const unsigned type = eax & 0x1FU;
    const unsigned level = (eax >> 5U) & 7U;
    if (type == kNoMoreCaches) break;
    if (type == kInstructionCache || level < 1 || level > sizes.size()) continue;
    const std::int64_t ways = (ebx >> 22U) + 1;
    const std::int64_t partitions = ((ebx >> 12U) & 0x3FFU) + 1;
    const std::int64_t line_bytes = (ebx & 0xFFFU) + 1;
    const std::int64_t sets = std::int64_t{ecx} + 1;
    sizes[level - 1] = ways * partitions * line_bytes * sets;
  }
  return sizes;
}

}  // namespace

CacheSizes read_cache_sizes(const std::filesystem::path& folder, std::span<const int> cpus) {
  CacheSizes smallest{};
  const std::size_t samples = std::min(cpus.size(), kMostCpusRead);
  for (std::size_t i = 0; i < samples; ++i) {
    const int cpu = cpus[i == 0 ? 0 : i * (cpus.size() - 1) / (samples - 1)];  // evenly, from first to last
    lower_to_caches_of(folder / fmt::format("cpu{}", cpu), smallest);
  }
  return smallest;
}

CacheSizes cache_sizes_from_cpuid() {
  constexpr unsigned kIntelLeaf = 4;
  constexpr unsigned kAmdLeaf = 0x8000'001D;
  const CacheSizes sizes = caches_in_cpuid_leaf(kIntelLeaf);
  return sizes != CacheSizes{} ? sizes : caches_in_cpuid_leaf(kAmdLeaf);
}

}  // namespace shapejit::runtime
