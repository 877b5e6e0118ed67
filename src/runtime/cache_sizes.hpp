#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>

namespace shapejit::runtime {

// The bytes of data in L1, L2 and L3, or 0 where that is not known.
using CacheSizes = std::array<std::int64_t, 3>;

// The caches of the processors `cpus`, from a folder like /sys/devices/system/cpu. Where their cores differ,
// each level is the smallest, so that a block fits wherever it runs. Cores that share an L2 each count their
// part of it. A core's hardware threads do not, since no plan may depend on how many threads run.
CacheSizes read_cache_sizes(const std::filesystem::path& folder, std::span<const int> cpus);

// The caches of the core that runs this, as CPUID lists them.
CacheSizes cache_sizes_from_cpuid();

}  // namespace shapejit::runtime
