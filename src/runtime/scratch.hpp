#pragma once

#include <cstddef>

namespace shapejit::runtime {

// Page-aligned memory for the length of one call. It comes from the calling thread's own store, so a
// repeated call allocates nothing. Several may be alive at once on a thread; they end in reverse order.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* data() const { return data_; }

 private:
  std::byte* data_ = nullptr;
};

}  // namespace shapejit::runtime
