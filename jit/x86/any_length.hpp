#pragma once

#include <cstdint>

namespace shapejit::x86 {

// A kernel may leave one length to run time, and still have strides that are multiples of it. In such a
// kernel this number stands for that length. It is so far above every known offset that generators can add
// and scale offsets as usual, and the assembler can take them apart again.
inline constexpr std::int64_t kAnyLength = std::int64_t{1} << 34;
// Of any operand of such a kernel, which leaves room for prefetches that run ahead.
inline constexpr std::int64_t kMostBytesBesideAnyLength = kAnyLength >> 6;

// For a kernel that leaves no length to run time.
inline constexpr int kNoLengthSlot = -1;

struct OffsetParts {
  std::int64_t lengths;
  std::int64_t bytes;
};

constexpr OffsetParts parts_of(std::int64_t offset) {
  const std::int64_t lengths = (offset + (offset < 0 ? -kAnyLength : kAnyLength) / 2) / kAnyLength;
  return {lengths, offset - lengths * kAnyLength};
}

// Whether bytes so far apart may, at run time, be any distance apart.
constexpr bool may_span_any_length(std::int64_t bytes) { return bytes >= kAnyLength / 2; }

}  // namespace shapejit::x86
