#include "runtime/call_table.hpp"

#include <utility>

namespace shapejit::runtime {
namespace {

constexpr std::size_t kFirstSlots = 64;
// Half are used at most. A thread with more distinct calls starts afresh, and finds them in the shared table.
constexpr std::size_t kMostSlots = 8192;

}  // namespace

void CallTable::append(const RawOperand& raw, std::vector<std::int64_t>& key) {
  key.push_back(static_cast<std::int64_t>(raw.format));
  key.push_back(static_cast<std::int64_t>(raw.kind));
  for (std::size_t i = 0; i < raw.rank; ++i) {
    key.push_back(raw.shape[i]);
    key.push_back(raw.strides[i]);
  }
}

void CallTable::restart() {
  const std::uint64_t current = epoch.load(std::memory_order_acquire);
  resize(kFirstSlots);
  hash_mask_ = hash_mask();
  reports_calls_ = options().verbose >= 2;
  epoch_ = current;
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
  while (slots_[slot].plan != nullptr) slot = (slot + 1) & slot_mask_;
  ++used_;
  entry.successor = nullptr;
  return slots_[slot] = std::move(entry);
}

const CallTable::Entry& CallTable::add(Entry entry) {
  if (2 * used_ >= kMostSlots) {
    resize(kMostSlots);
  } else if (2 * used_ >= slots_.size()) {
    for (Entry& old : resize(2 * slots_.size())) {
      if (old.plan != nullptr) place(std::move(old));
    }
  }
  Entry* const placed = &place(std::move(entry));
  previous_->successor = placed;
  previous_ = placed;
  return *placed;
}

}  // namespace shapejit::runtime
