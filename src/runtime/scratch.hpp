#pragma once

#include <cstddef>

#include "runtime/scratch_shelf.hpp"
#include "runtime/workspace.hpp"

namespace shapejit::runtime {

// Memory for the length of one call, aligned to a cache line. It comes from the workspace if that is lent.
// Otherwise a little comes from the thread's own block, and more from the process's shelf, so a repeated call
// allocates nothing. Several may be alive at once on a thread; they end in reverse order.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes) { take_own(bytes); }
  Scratch(Workspace& workspace, std::size_t bytes) {
    if (bytes == 0) return;
    if (!workspace.is_lent()) {
      take_own(bytes);
      return;
    }
    data_ = workspace.take(bytes);
    lender_ = &workspace;
  }
  ~Scratch() {
    if (lender_ != nullptr) lender_->give_back(data_);
    if (store_ != nullptr) return_own();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* data() const { return data_; }

 private:
  struct Store;

  [[gnu::noinline]] void take_own(std::size_t bytes);
  void return_own();

  std::byte* data_ = nullptr;
  Workspace* lender_ = nullptr;
  Store* store_ = nullptr;
  PageBlock borrowed_;  // empty if the thread's own block had room
};

}  // namespace shapejit::runtime
