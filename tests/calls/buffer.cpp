#include "calls/buffer.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "calls/reference/formats.hpp"

namespace shapejit::test {

std::int64_t span_bytes(DType dtype, const Shape& shape, const Layout& layout) {
  if (element_count(shape) == 0) return 0;
  std::int64_t span = 1;
  for (std::size_t dim = 0; dim < shape.size(); ++dim)
    span += (shape[dim] - 1) * std::abs(layout.strides[dim]);
  return span * size_of(dtype);
}

Buffer::Buffer(DType dtype, const Shape& shape, const Layout& layout, GuardedMemory::Edge edge)
    : shape_(shape),
      memory_(std::make_shared<GuardedMemory>(span_bytes(dtype, shape, layout) + layout.misalignment, edge)),
      // The spare bytes lie on the guard page's side, so that they shift the elements.
      lowest_(memory_->data() + (edge == GuardedMemory::Edge::kStart ? layout.misalignment : 0)) {
  std::fill(memory_->accessible_begin(), memory_->accessible_end(), std::byte{0xff});
  place(dtype, layout);
}

Buffer::Buffer(DType dtype, const Shape& shape, const Layout& layout, const Buffer& under)
    : shape_(shape), memory_(under.memory_), lowest_(under.lowest_) {
  place(dtype, layout);
}

void Buffer::place(DType dtype, const Layout& layout) {
  offsets_ = element_offsets(shape_, layout.strides);
  const std::int64_t lowest = offsets_.empty() ? 0 : std::ranges::min(offsets_);
  view_ =
      View(static_cast<void*>(lowest_ - lowest * size_of(dtype)), dtype, Dims(shape_), Dims(layout.strides));
  written_ = contents();
}

Buffer::Buffer(const Array& array) : Buffer(array.dtype, array.shape, {row_major_strides(array.shape)}) {
  write(array);
}

void Buffer::write(const Array& array) {
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    encode(array.elements[i].value, view_.dtype(), address_of(offsets_[i]));
  }
  written_ = contents();
}

Array Buffer::read() const {
  Array array{view_.dtype(), shape_, {}};
  array.elements.reserve(offsets_.size());
  for (const std::int64_t offset : offsets_)
    array.elements.push_back({decode(address_of(offset), array.dtype)});
  return array;
}

void Buffer::restore() const { std::copy(written_.begin(), written_.end(), memory_->accessible_begin()); }

bool Buffer::unchanged() const { return matches_written(memory_->accessible_begin()); }

bool Buffer::gaps_unchanged() const {
  std::vector<std::byte> now = contents();
  for (const std::int64_t offset : offsets_) {
    const std::ptrdiff_t position = address_of(offset) - memory_->accessible_begin();
    std::memcpy(&now[position], &written_[position], size_of(view_.dtype()));
  }
  return matches_written(now.data());
}

bool Buffer::matches_written(const std::byte* bytes) const {
  return written_.empty() || std::memcmp(bytes, written_.data(), written_.size()) == 0;
}

std::vector<std::byte> Buffer::contents() const {
  return {memory_->accessible_begin(), memory_->accessible_end()};
}

std::byte* Buffer::address_of(std::int64_t offset) const {
  return static_cast<std::byte*>(view_.data()) + offset * size_of(view_.dtype());
}

}  // namespace shapejit::test
