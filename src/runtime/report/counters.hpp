#pragma once

#include <shapejit/statistics.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace shapejit::runtime {

struct NamedCounter {
  std::string_view name;
  std::int64_t Statistics::* total;
};

inline constexpr auto kCounters = std::to_array<NamedCounter>({
    {"cache_hits", &Statistics::cache_hits},
    {"cache_misses", &Statistics::cache_misses},
    {"compilations", &Statistics::compilations},
    {"interpreted", &Statistics::interpreted},
    {"compile_nanoseconds", &Statistics::compile_nanoseconds},
    {"evictions", &Statistics::evictions},
    {"cache_bytes", &Statistics::cache_bytes},
    {"parallel_jobs", &Statistics::parallel_jobs},
    {"overlap_copies", &Statistics::overlap_copies},
});

// Adds to one of the process's totals: count(&Statistics::evictions).
void count(std::int64_t Statistics::* total, std::int64_t amount = 1);

Statistics read_counters();

// One thread's share of Statistics::cache_hits. A hit is too short for an atomic addition.
class HitCounter {
 public:
  HitCounter();
  ~HitCounter();
  HitCounter(const HitCounter&) = delete;
  HitCounter& operator=(const HitCounter&) = delete;

  void add() { hits_.store(value() + 1, std::memory_order_relaxed); }
  std::int64_t value() const { return hits_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> hits_{0};
};

}  // namespace shapejit::runtime
