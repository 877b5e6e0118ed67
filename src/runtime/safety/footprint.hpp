#pragma once

#include <cstdint>
#include <string>

#include "ops/shapes.hpp"

namespace shapejit::runtime {

// More than any address space, and small enough that sums of a few spans cannot overflow.
inline constexpr std::int64_t kMaxSpanBytes = std::int64_t{1} << 60;

// The bytes from a tensor's lowest element through its highest, as offsets from its first element.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
  bool empty() const { return end == begin; }
};

// What is wrong with a layout in itself, such as "has a negative size", or null.
// Everything else in the runtime takes sound layouts only.
const char* find_fault(const ops::Layout& layout);

Span span_of(const ops::Layout& layout);

// Sets to 0 the strides that address nothing: those of unit dimensions, and all those of an empty tensor.
void clear_unused_strides(ops::Layout& layout);

// The same shape and order in memory, with the elements side by side. What is broadcast stays so.
ops::Layout without_gaps(ops::Layout layout);

// Copies the elements, and nothing between them, to a tensor of the same layout, or of that without gaps.
void copy_elements(const ops::Layout& layout, const void* from, const ops::Layout& copy, void* to);

// As far as the strides address anything.
bool is_row_major(ops::Layout layout);

// "f32[2, 3]", followed by the strides unless they are row-major.
std::string layout_text(const ops::Layout& layout);

}  // namespace shapejit::runtime
