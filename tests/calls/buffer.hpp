#pragma once

#include <shapejit/view.hpp>

#include <cstddef>
#include <memory>
#include <vector>

#include "calls/reference/array.hpp"
#include "support/guarded_memory.hpp"

namespace shapejit::test {

struct Layout {
  Shape strides;
  int misalignment = 0;  // bytes between the guard page and the nearest element

  bool operator==(const Layout&) const = default;
};

// From the lowest element's first byte to the highest one's last.
std::int64_t span_bytes(DType dtype, const Shape& shape, const Layout& layout);

// An operand in memory, with one end of its span against a guard page. All bits that were not written are
// set, which in a float is a NaN.
class Buffer {
 public:
  Buffer(DType dtype, const Shape& shape, const Layout& layout,
         GuardedMemory::Edge edge = GuardedMemory::Edge::kEnd);
  // In the memory of `under`, from its lowest element on. It must fit there.
  Buffer(DType dtype, const Shape& shape, const Layout& layout, const Buffer& under);
  // Row-major, and ending at the guard page.
  explicit Buffer(const Array& array);

  const View& view() const { return view_; }

  void write(const Array& array);
  Array read() const;
  // Puts every byte back as write() left it.
  void restore() const;

  // Whether all bytes, or all but those of the elements, are as write() left them.
  bool unchanged() const;
  bool gaps_unchanged() const;

 private:
  void place(DType dtype, const Layout& layout);
  bool matches_written(const std::byte* bytes) const;
  std::vector<std::byte> contents() const;
  std::byte* address_of(std::int64_t offset) const;

  Shape shape_;
  std::vector<std::int64_t> offsets_;
  std::shared_ptr<GuardedMemory> memory_;
  std::byte* lowest_ = nullptr;  // of the elements' addresses
  View view_{nullptr, DType::kF32, {}};
  std::vector<std::byte> written_;
};

}  // namespace shapejit::test
