#pragma once

#include <shapejit/view.hpp>

#include <cstddef>
#include <memory>
#include <vector>

#include "end_to_end/array.hpp"
#include "support/guarded_memory.hpp"

namespace shapejit::test {

struct Layout {
  Shape strides;
  int misalignment = 0;  // in bytes, from a multiple of the element's size
};

// An operand in memory, with one end of its span against a guard page. All bits that were not written are
// set, which in a float is a NaN.
class Buffer {
 public:
  Buffer(DType dtype, const Shape& shape, const Layout& layout,
         GuardedMemory::Edge edge = GuardedMemory::Edge::kEnd);
  // Row-major, and ending at the guard page.
  explicit Buffer(const Array& array);

  const View& view() const { return view_; }

  void write(const Array& array);
  Array read() const;

  // Whether all bytes, or all but those of the elements, are as write() left them.
  bool unchanged() const;
  bool gaps_unchanged() const;

 private:
  std::vector<unsigned char> contents() const;
  std::byte* address_of(std::int64_t offset) const;

  Shape shape_;
  std::vector<std::int64_t> offsets_;
  std::unique_ptr<GuardedMemory> memory_;
  View view_;
  std::vector<unsigned char> written_;
};

}  // namespace shapejit::test
