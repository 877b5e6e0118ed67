#pragma once

#include <cstddef>

#include "runtime/scratch_shelf.hpp"

namespace shapejit::runtime {

// Page-aligned memory for the length of one call. A little comes from the thread's own block, and more from
// the process's shelf, so a repeated call allocates nothing. Several may be alive at once on a thread; they
// end in reverse order.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* data() const { return data_; }

 private:
  struct Store;

  Store& store_;
  std::byte* data_ = nullptr;
  ScratchBlock borrowed_;  // empty if the thread's own block had room
};

}  // namespace shapejit::runtime
