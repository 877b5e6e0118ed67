#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "runtime/locks.hpp"

namespace shapejit::runtime {

// Finds a T by its key() for as long as something else keeps it alive. The table is a constinit static.
template <class T>
class WeakTable {
 public:
  // `hash` follows from the key, here and below.
  std::shared_ptr<const T> find(std::uint64_t hash, const auto& key) {
    const std::lock_guard lock(locks().weak_tables);
    return find_locked(hash, key);
  }

  // Gives `value`, or the one with its key that is there already.
  std::shared_ptr<const T> insert(std::uint64_t hash, std::unique_ptr<const T> value) {
    std::shared_ptr<const T> shared(value.release(), [this, hash](const T* dying) {
      erase(hash, dying);
      delete dying;
    });
    const std::lock_guard lock(locks().weak_tables);
    if (auto existing = find_locked(hash, shared->key())) return existing;
    entries().emplace(hash, Entry{shared.get(), shared});
    return shared;
  }

  void clear() {
    const std::lock_guard lock(locks().weak_tables);
    if (entries_ != nullptr) entries_->clear();
  }

 private:
  struct Entry {
    const T* value;  // readable under the lock even once `owner` has expired, since it is erased first
    std::weak_ptr<const T> owner;
  };
  using Entries = std::unordered_multimap<std::uint64_t, Entry>;

  std::shared_ptr<const T> find_locked(std::uint64_t hash, const auto& key) {
    for (auto [entry, end] = entries().equal_range(hash); entry != end; ++entry) {
      if (entry->second.value->key() != key) continue;
      if (auto alive = entry->second.owner.lock()) return alive;
    }
    return nullptr;
  }

  void erase(std::uint64_t hash, const T* value) {
    const std::lock_guard lock(locks().weak_tables);
    if (entries_ == nullptr) return;
    for (auto [entry, end] = entries().equal_range(hash); entry != end; ++entry) {
      if (entry->second.value != value) continue;
      entries().erase(entry);
      return;
    }
  }

  // Made under the lock, so that no fork lands halfway, and never destroyed.
  Entries& entries() {
    if (entries_ == nullptr) entries_ = new Entries;
    return *entries_;
  }

  Entries* entries_ = nullptr;
};

}  // namespace shapejit::runtime
