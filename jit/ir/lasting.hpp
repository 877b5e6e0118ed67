#pragma once

#include <atomic>
#include <memory>
#include <type_traits>

namespace shapejit {

// What the lambda `make` returns, made on first use and never destroyed, so that atexit handlers can call us.
// Threads may race to make it, and all but one throw theirs away. A static variable has a lock instead: if
// one thread forks while another holds it, the child waits on it for ever.
template <class Make>
  requires std::is_empty_v<Make>
auto& lasting(Make make) {
  using Value = decltype(make());
  static constinit std::atomic<Value*> kept{nullptr};
  Value* earlier = kept.load(std::memory_order_acquire);
  if (earlier != nullptr) [[likely]]
    return *earlier;
  std::unique_ptr<Value> made(new Value(make()));
  return kept.compare_exchange_strong(earlier, made.get()) ? *made.release() : *earlier;
}

}  // namespace shapejit
