#include "runtime/cache/call_table.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "ir/lasting.hpp"
#include "runtime/locks.hpp"

namespace shapejit::runtime {
namespace {

constexpr std::size_t kFirstSlots = 64;
// Half are used at most. A thread with more distinct calls starts afresh, and finds them in the shared table.
constexpr std::size_t kMostSlots = 8192;

// Guarded by locks().call_tables, as are each table's epoch and the making and moving of its entries.
std::vector<CallTable*>& live_tables() {
  return lasting([] { return std::vector<CallTable*>(); });
}

// As if every running thread executed a fence now, which saves them one in every call.
bool fence_all_threads() {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
         syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

}  // namespace

CallTable::CallTable() {
  const std::lock_guard lock(locks().call_tables);
  live_tables().push_back(this);
}

CallTable::~CallTable() {
  const std::lock_guard lock(locks().call_tables);
  std::erase(live_tables(), this);
}

void CallTable::append(const RawOperand& raw, std::vector<std::int64_t>& key) {
  key.push_back(static_cast<std::int64_t>(raw.format));
  key.push_back(static_cast<std::int64_t>(raw.kind));
  for (std::size_t i = 0; i < raw.rank; ++i) {
    key.push_back(raw.shape[i]);
    key.push_back(raw.strides[i]);
  }
}

void CallTable::make_latest(Entry& entry) {
  std::atomic_ref(previous_.load(std::memory_order_relaxed)->successor)
      .store(&entry, std::memory_order_release);
  previous_.store(&entry, std::memory_order_release);
}

// Null if the entry's plan may be gone. Either drop_stale_plans() sees the claim, or we see its epoch.
CallTable::Entry* CallTable::claim(Entry& entry) {
  make_latest(entry);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return is_stale() ? nullptr : &entry;
}

void CallTable::restart() {
  const std::uint64_t current = epoch.load(std::memory_order_acquire);
  hash_mask_ = hash_mask();
  reports_calls_ = options().verbose >= 2;
  std::vector<Entry> old;  // destroyed outside the lock
  const std::lock_guard lock(locks().call_tables);
  old = resize(kFirstSlots);
  holds_plans_ = false;
  epoch_ = current;
  drop_stale_plans(current);
}

// An idle thread would otherwise keep evicted plans, and their code, until its next call.
void CallTable::drop_stale_plans(std::uint64_t current_epoch) {
  const auto holds_stale_plans = [&](const CallTable* table) {
    return table->holds_plans_ && table->epoch_ < current_epoch;
  };
  if (std::ranges::none_of(live_tables(), holds_stale_plans) || !fence_all_threads()) return;
  for (CallTable* const table : live_tables()) {
    if (!holds_stale_plans(table)) continue;
    // Its thread may be running the first, or be past its look at the epoch and about to take the second.
    Entry* const latest = table->previous_.load(std::memory_order_acquire);
    const Entry* const next = std::atomic_ref(latest->successor).load(std::memory_order_acquire);
    for (Entry& entry : table->slots_) {
      if (&entry != latest && &entry != next) entry.plan.reset();
    }
    table->holds_plans_ = false;
  }
}

// Leaves the table empty, and gives back what it held.
std::vector<CallTable::Entry> CallTable::resize(std::size_t slots) {
  std::vector<Entry> old = std::exchange(slots_, std::vector<Entry>(slots));
  slot_mask_ = slots - 1;
  shift_ = static_cast<unsigned>(std::countl_zero(slot_mask_));
  used_ = 0;
  previous_ = slots_.data();
  return old;
}

CallTable::Entry& CallTable::place(Entry entry) {
  std::size_t slot = entry.hash >> shift_;
  while (!slots_[slot].key.empty()) slot = (slot + 1) & slot_mask_;
  ++used_;
  entry.successor = nullptr;
  return slots_[slot] = std::move(entry);
}

const CallTable::Entry& CallTable::add(Entry entry) {
  const std::lock_guard lock(locks().call_tables);
  if (2 * used_ >= kMostSlots) {
    resize(kMostSlots);
  } else if (2 * used_ >= slots_.size()) {
    for (Entry& old : resize(2 * slots_.size())) {
      if (!old.key.empty()) place(std::move(old));
    }
  }
  Entry* const placed = &place(std::move(entry));
  make_latest(*placed);
  holds_plans_ = true;
  return *placed;
}

}  // namespace shapejit::runtime
