#pragma once

#include <shapejit/error.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/operand.hpp"

namespace shapejit::runtime {

// Where one thread's part of a call gets its Scratch: from memory that the caller lent, or by default from
// the library. A call in lent memory touches nothing else that could allocate or lock, not even a
// thread_local, which a library that was loaded at run time allocates on its first use. So what touches one
// on a call's path is never inlined: Clang would move the lookup out of a loop, ahead of its guard.
class Workspace {
 public:
  Workspace() = default;
  explicit Workspace(std::span<std::byte> memory)
      : rest_(memory.subspan(
            std::min(memory.size(), -std::bit_cast<std::uintptr_t>(memory.data()) % kAlignment))),
        is_lent_(true) {}

  // How much of it a Scratch takes.
  static constexpr std::size_t taken_by(std::size_t bytes) { return bytes + (-bytes % kAlignment); }
  // How much the caller must lend for Scratches that take so much, wherever that starts.
  static constexpr std::size_t lent_for(std::size_t taken) { return taken == 0 ? 0 : taken + kAlignment - 1; }

  bool is_lent() const { return is_lent_; }
  // Only if it is lent.
  bool has_room_for(std::size_t taken) const { return taken <= rest_.size(); }

  // What is left, divided evenly.
  Workspace share_of(int worker, int workers) const {
    const std::size_t each = rest_.size() / workers / kAlignment * kAlignment;
    return is_lent_ ? Workspace(rest_.subspan(worker * each, each)) : Workspace();
  }

  // Only if it is lent. What was taken last is given back first.
  std::byte* take(std::size_t bytes) {
    if (!has_room_for(taken_by(bytes)))
      throw Error("the workspace has no room to copy an input that overlaps an output, other than in place");
    return std::exchange(rest_, rest_.subspan(taken_by(bytes))).data();
  }
  void give_back(std::byte* taken) { rest_ = {taken, rest_.data() + rest_.size()}; }

 private:
  static constexpr std::size_t kAlignment = kernels::kLineBytes;

  std::span<std::byte> rest_;
  bool is_lent_ = false;
};

}  // namespace shapejit::runtime
