#include "runtime/cache/plan_cache.hpp"

#include <bitset>
#include <iterator>
#include <list>
#include <unordered_map>
#include <utility>

#include "ir/lasting.hpp"
#include "runtime/cache/epoch.hpp"
#include "runtime/cache/series.hpp"
#include "runtime/locks.hpp"
#include "runtime/options.hpp"
#include "runtime/report/counters.hpp"

namespace shapejit::runtime {
namespace {

// Each eviction makes every thread refill its own table, so it frees a good part of the budget at once.
// The refills are also what tells this table which plans are still in use.
constexpr std::int64_t kKeptPercent = 75;
// A plan's places in this table and in one thread's.
constexpr std::int64_t kPlanEntryBytes = 512;

// Guarded by locks().plans.
class PlanTable {
 public:
  struct Entry {
    std::uint64_t hash;
    std::shared_ptr<const Plan> plan;
  };
  using Entries = std::list<Entry>;

  // An exact plan serves where a general one would do.
  std::shared_ptr<const Plan> find(std::uint64_t hash, const Signature& signature, Need need) {
    const auto found = locate(hash, signature);
    if (found == by_age_.end() || (need == Need::kExact && found->plan->is_general())) return nullptr;
    by_age_.splice(by_age_.end(), by_age_, found);
    return found->plan;
  }

  // Moves the general plan that it replaces, if any, to `dropped`.
  void insert(std::uint64_t hash, const std::shared_ptr<const Plan>& plan, Entries& dropped) {
    const auto replaced = locate(hash, plan->signature());
    Entries entry{{hash, plan}};
    index_.emplace(hash, entry.begin());
    if (replaced != by_age_.end()) drop(replaced, dropped);
    by_age_.splice(by_age_.end(), entry);
    charge(*plan, 1);
  }

  std::int64_t bytes() const { return bytes_; }

  // Moves the oldest plans to `dropped`, for the caller to destroy outside the lock.
  void shrink(std::int64_t target_bytes, std::size_t min_plans, Entries& dropped) {
    while (bytes_ > target_bytes && by_age_.size() > min_plans) drop(by_age_.begin(), dropped);
    if (!dropped.empty()) refill_thread_tables();
  }

  std::int64_t bytes_since_refill() const { return bytes_ - bytes_at_refill_; }

  void refill_thread_tables() {
    bytes_at_refill_ = bytes_;
    ++epoch;
  }

  SeriesWatch series_watch;

 private:
  Entries::iterator locate(std::uint64_t hash, const Signature& signature) {
    for (auto [found, end] = index_.equal_range(hash); found != end; ++found) {
      if (found->second->plan->signature() == signature) return found->second;
    }
    return by_age_.end();
  }

  void drop(Entries::iterator entry, Entries& dropped) {
    auto found = index_.equal_range(entry->hash).first;
    while (found->second != entry) ++found;
    index_.erase(found);

    charge(*entry->plan, -1);
    dropped.splice(dropped.end(), by_age_, entry);
  }

  // `users` is 1 for a plan that comes, and -1 for one that goes.
  void charge(const Plan& plan, std::int64_t users) {
    std::int64_t bytes = plan.own_bytes() + kPlanEntryBytes;
    const auto share = [&](const SharedCost& cost) {
      if (cost.users == 0 || cost.users + users == 0) bytes += cost.bytes;
      cost.users += users;
    };
    share(plan.signature().definition->cost());
    for (const auto& routine : plan.pipeline().routines()) share(routine->cost());
    bytes_ += users * bytes;
    count(&Statistics::cache_bytes, users * bytes);
  }

  Entries by_age_;  // the least recently found first
  std::unordered_multimap<std::uint64_t, Entries::iterator> index_;

  std::int64_t bytes_ = 0;
  std::int64_t bytes_at_refill_ = 0;
};

PlanTable& plan_table() {
  return lasting([] { return PlanTable(); });
}

// The newest plan stays whatever its size, or a call larger than the budget would compile every time.
void evict_if_over_budget(PlanTable::Entries& evicted) {
  const std::int64_t budget = options().cache_mb * 1024 * 1024;
  // Only a refill shows which plans are in use. Without one before it, the first eviction would drop the
  // oldest plans, which are often the hottest.
  if (plan_table().bytes_since_refill() > budget / 2) plan_table().refill_thread_tables();
  if (plan_table().bytes() <= budget) return;
  plan_table().shrink(budget / 100 * kKeptPercent, 1, evicted);
  count(&Statistics::evictions, std::ssize(evicted));
}

std::vector<bool> changes_that_a_test_forces(std::span<const std::int64_t> amounts) {
  const std::bitset<64> pattern = options().overrides.changing_amounts;
  std::vector<bool> changes(amounts.size());
  for (std::size_t i = 0; i < changes.size(); ++i) changes[i] = pattern[i % pattern.size()];
  return changes;
}

// The caller holds locks().plans, and lets go of it before it makes the plan.
Precedent precedent_in(const SeriesWatch::Place& place, Need need) {
  Precedent precedent{.latest = place.series->latest.lock()};
  if (need == Need::kExact) return precedent;
  if (options().overrides.changing_amounts != 0) return {changes_that_a_test_forces, precedent.latest};
  precedent.find_changes = [&place](std::span<const std::int64_t> amounts) {
    const std::lock_guard lock(locks().plans);
    std::vector<bool> changes = place.series->record(amounts);
    return place.is_running ? changes : std::vector<bool>();
  };
  return precedent;
}

}  // namespace

std::shared_ptr<const Plan> find_plan(Signature signature, Need need) {
  const std::uint64_t hash = signature.hash();
  SeriesWatch::Place place;
  Precedent precedent;
  {
    const std::lock_guard lock(locks().plans);
    if (auto found = plan_table().find(hash, signature, need)) {
      count(&Statistics::cache_hits);
      return found;
    }
    place = plan_table().series_watch.observe(signature, hash);
    precedent = precedent_in(place, need);
  }

  // Threads that race here each make a plan and keep the first. Its routines are compiled only once.
  auto plan = std::make_shared<const Plan>(std::move(signature), precedent);

  PlanTable::Entries replaced;
  PlanTable::Entries evicted;
  const std::lock_guard lock(locks().plans);
  if (auto found = plan_table().find(hash, plan->signature(), need)) {
    count(&Statistics::cache_hits);
    return found;
  }
  plan_table().insert(hash, plan, replaced);
  place.series->latest = plan;
  count(&Statistics::cache_misses);
  evict_if_over_budget(evicted);
  return plan;
}

void enforce_cache_budget() {
  PlanTable::Entries evicted;
  const std::lock_guard lock(locks().plans);
  evict_if_over_budget(evicted);
}

void clear_plans() {
  forget_routines();
  PlanTable::Entries cleared;
  const std::lock_guard lock(locks().plans);
  plan_table().shrink(0, 0, cleared);
  plan_table().series_watch = {};
}

}  // namespace shapejit::runtime
