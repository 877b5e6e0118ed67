#include "runtime/report/counters.hpp"

#include <vector>

#include "ir/lasting.hpp"
#include "runtime/locks.hpp"

namespace shapejit::runtime {
namespace {

alignas(64) constinit Statistics totals;

std::vector<const HitCounter*>& live_counters() {
  return lasting([] { return std::vector<const HitCounter*>(); });
}

}  // namespace

void count(std::int64_t Statistics::* total, std::int64_t amount) {
  std::atomic_ref(totals.*total).fetch_add(amount, std::memory_order_relaxed);
}

Statistics read_counters() {
  const std::lock_guard lock(locks().counters);
  Statistics statistics;
  for (const NamedCounter& counter : kCounters) {
    statistics.*counter.total = std::atomic_ref(totals.*counter.total).load(std::memory_order_relaxed);
  }
  for (const HitCounter* counter : live_counters()) statistics.cache_hits += counter->value();
  return statistics;
}

HitCounter::HitCounter() {
  const std::lock_guard lock(locks().counters);
  live_counters().push_back(this);
}

HitCounter::~HitCounter() {
  const std::lock_guard lock(locks().counters);
  std::erase(live_counters(), this);
  count(&Statistics::cache_hits, value());
}

}  // namespace shapejit::runtime
