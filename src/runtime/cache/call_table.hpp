#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/hash.hpp"
#include "runtime/cache/epoch.hpp"
#include "runtime/options.hpp"
#include "runtime/per_thread.hpp"
#include "runtime/plan.hpp"
#include "runtime/report/counters.hpp"

namespace shapejit::runtime {

// An operand as the caller spelled it, not yet checked.
struct RawOperand {
  std::uint64_t format;  // the dtype and the rank
  std::uint64_t kind;    // all else that the checks depend on; the C interface leaves the top bit clear
  std::size_t rank;
  const std::int64_t* shape;
  const std::int64_t* strides;  // where there are none, the shape again
};

// One thread's map from raw calls to plans. Only calls that passed their checks get in, so a hit needs none.
// It also needs no allocation, lock or reference count: the table's own reference keeps the plan alive. Once
// the epoch has moved, another thread may drop those references, all but two that may be in use. Programs
// repeat sequences of calls, so before hashing a call it tries the entry that followed the previous one last
// time.
//
// An operand of type T is read through an overload of raw_operand(const T&).
class CallTable {
 public:
  struct Entry {
    std::uint64_t hash = 0;
    std::shared_ptr<const Plan> plan;
    bool is_general = false;           // as its plan is
    std::vector<std::int64_t> key;     // empty in a free slot
    std::vector<ops::Layout> results;  // for a call that gave no outputs
    Entry* successor = nullptr;

    void hold(std::shared_ptr<const Plan> found) {
      plan = std::move(found);
      is_general = plan->is_general();
    }
  };

  CallTable();
  ~CallTable();
  CallTable(const CallTable&) = delete;
  CallTable& operator=(const CallTable&) = delete;

  // This thread's table, emptied first if the epoch has moved.
  static CallTable& current() {
    CallTable& table = PerThread<CallTable>::get();
    if (table.is_stale()) [[unlikely]]
      table.restart();
    return table;
  }

  // Call current() before each find(). The entry lasts until this thread next calls current() or insert().
  template <class In, class Out>
  [[gnu::always_inline]] Entry* find(const Definition& definition, std::span<const In> inputs,
                                     std::span<const Out> outputs) {
    Entry* entry = previous_.load(std::memory_order_relaxed)->successor;
    if (entry == nullptr || !matches(*entry, definition, inputs, outputs)) [[unlikely]] {
      entry = search(definition, inputs, outputs);
      if (entry == nullptr) return nullptr;
    }
    previous_.store(entry, std::memory_order_release);
    hits_.add();
    return entry;
  }

  template <class In, class Out>
  const Entry& insert(const Definition& definition, std::span<const In> inputs, std::span<const Out> outputs,
                      Entry entry) {
    entry.hash = hash_of(definition, inputs, outputs);
    entry.key.reserve(kTypicalKeyWords);
    entry.key.push_back(first_word(definition, outputs));
    for (const In& input : inputs) append(raw_operand(input), entry.key);
    for (const Out& output : outputs) append(raw_operand(output), entry.key);
    return add(std::move(entry));
  }

  // Whether the verbose option asks for a line for each call.
  bool reports_calls() const { return reports_calls_; }

 private:
  static constexpr std::size_t kTypicalKeyWords = 32;

  // It fixes the number of operands, since a call gives all its inputs, and all its outputs or none.
  template <class Out>
  static std::int64_t first_word(const Definition& definition, std::span<const Out> outputs) {
    return std::bit_cast<std::int64_t>(&definition) + (outputs.empty() ? 1 : 0);
  }

  template <class In, class Out>
  [[gnu::noinline]] Entry* search(const Definition& definition, std::span<const In> inputs,
                                  std::span<const Out> outputs) {
    const std::uint64_t hash = hash_of(definition, inputs, outputs);
    for (std::size_t slot = hash >> shift_; !slots_[slot].key.empty(); slot = (slot + 1) & slot_mask_) {
      if (slots_[slot].hash == hash && matches(slots_[slot], definition, inputs, outputs))
        return claim(slots_[slot]);
    }
    return nullptr;
  }

  template <class In, class Out>
  std::uint64_t hash_of(const Definition& definition, std::span<const In> inputs,
                        std::span<const Out> outputs) const {
    std::uint64_t hash = std::bit_cast<std::uintptr_t>(&definition);
    for (const In& input : inputs) hash = mix(hash, hash_of(raw_operand(input)));
    for (const Out& output : outputs) hash = mix(hash, hash_of(raw_operand(output)));
    return hash & hash_mask_;
  }

  static std::uint64_t hash_of(const RawOperand& raw) {
    if (raw.rank > kMaxRank || raw.shape == nullptr) return raw.format;
    std::uint64_t hash = raw.format;
    for (std::size_t i = 0; i < raw.rank; ++i)
      hash = mix_dimension(hash, raw.shape[i], raw.shape[i] == 1 ? 0 : raw.strides[i]);
    return hash;
  }

  template <class In, class Out>
  [[gnu::always_inline]] static bool matches(const Entry& entry, const Definition& definition,
                                             std::span<const In> inputs, std::span<const Out> outputs) {
    const std::int64_t* key = entry.key.data();
    return *key++ == first_word(definition, outputs) && match_each(inputs, key) && match_each(outputs, key);
  }

  // Moves `key` past what matches. A rank that matches is a valid one.
  template <class T>
  [[gnu::always_inline]] static bool match_each(std::span<const T> operands, const std::int64_t*& key) {
    for (const T& operand : operands) {
      const RawOperand raw = raw_operand(operand);
      if (key[0] != static_cast<std::int64_t>(raw.format) || key[1] != static_cast<std::int64_t>(raw.kind))
          [[unlikely]]
        return false;
      if (raw.shape == nullptr && raw.rank != 0) [[unlikely]]
        return false;
      key += 2;
      for (std::size_t i = 0; i < raw.rank; ++i, key += 2) {
        if (((key[0] ^ raw.shape[i]) | (key[1] ^ raw.strides[i])) == 0) [[likely]]
          continue;
        if (key[0] != 1 || raw.shape[i] != 1) return false;
      }
    }
    return true;
  }

  static void append(const RawOperand& raw, std::vector<std::int64_t>& key);
  bool is_stale() const { return epoch_ != epoch.load(std::memory_order_relaxed); }
  void make_latest(Entry& entry);
  Entry* claim(Entry& entry);
  void restart();
  static void drop_stale_plans(std::uint64_t current_epoch);
  std::vector<Entry> resize(std::size_t slots);
  Entry& place(Entry entry);
  const Entry& add(Entry entry);

  std::uint64_t epoch_ = 0;
  std::uint64_t hash_mask_ = 0;
  unsigned shift_ = 0;  // a hash's top bits choose its slot
  bool reports_calls_ = false;
  std::size_t slot_mask_ = 0;
  std::vector<Entry> slots_;
  std::atomic<Entry*> previous_ = nullptr;  // the slot of the last call; at first, any slot
  HitCounter hits_;
  std::size_t used_ = 0;
  bool holds_plans_ = false;
};

}  // namespace shapejit::runtime
