#pragma once

#include <shapejit/dtype.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace shapejit::bench {

/// The memory that operands live in. Programs that map one file and make the same requests get the same
/// values on the same physical pages, so no library is luckier than another with cache conflicts.
class Arena {
 public:
  /// Maps the open file `descriptor`, or private memory if that is -1.
  explicit Arena(int descriptor);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// The next `bytes`, as they are. Every buffer starts on a cache line.
  std::byte* reserve(std::int64_t bytes);
  /// The `bytes` at a place that the driver has chosen.
  std::byte* at(std::int64_t address, std::int64_t bytes = 0) const;
  /// `count` seeded random f32, f64 or bf16 values between -bound and bound.
  std::byte* input(DType dtype, std::int64_t count, double bound = 1);
  /// `count` seeded random bytes.
  std::byte* random_bytes(std::int64_t count);
  /// Room for `count` results.
  std::byte* output(DType dtype, std::int64_t count);

  /// Fills every output with NaN, so that a check sees what a call left unwritten.
  void poison_outputs();
  /// Forgets every buffer.
  void reset();

 private:
  std::byte* base_;
  std::int64_t used_ = 0;
  std::vector<std::span<std::byte>> outputs_;
};

}  // namespace shapejit::bench
