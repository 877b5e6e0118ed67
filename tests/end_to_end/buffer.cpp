#include "end_to_end/buffer.hpp"

#include <algorithm>
#include <cstring>

#include "end_to_end/formats.hpp"

namespace shapejit::test {

Buffer::Buffer(DType dtype, const Shape& shape, const Layout& layout, GuardedMemory::Edge edge)
    : shape_(shape), offsets_(element_offsets(shape, layout.strides)), view_(nullptr, dtype, {}) {
  const std::int64_t lowest = offsets_.empty() ? 0 : std::ranges::min(offsets_);
  const std::int64_t span = offsets_.empty() ? 0 : std::ranges::max(offsets_) - lowest + 1;
  memory_ = std::make_unique<GuardedMemory>(span * size_of(dtype) + layout.misalignment, edge);
  std::fill(memory_->accessible_begin(), memory_->accessible_end(), std::byte{0xff});
  written_ = contents();

  // The spare bytes lie on the guard page's side, so that they shift the elements.
  std::byte* start = memory_->data() + (edge == GuardedMemory::Edge::kStart ? layout.misalignment : 0);
  view_ = View(static_cast<void*>(start - lowest * size_of(dtype)), dtype, Dims(shape), Dims(layout.strides));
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

bool Buffer::unchanged() const { return contents() == written_; }

bool Buffer::gaps_unchanged() const {
  std::vector<unsigned char> now = contents();
  for (const std::int64_t offset : offsets_) {
    const std::ptrdiff_t position = address_of(offset) - memory_->accessible_begin();
    std::memcpy(&now[position], &written_[position], size_of(view_.dtype()));
  }
  return now == written_;
}

std::vector<unsigned char> Buffer::contents() const {
  const auto* begin = reinterpret_cast<const unsigned char*>(memory_->accessible_begin());
  return {begin, begin + (memory_->accessible_end() - memory_->accessible_begin())};
}

std::byte* Buffer::address_of(std::int64_t offset) const {
  return static_cast<std::byte*>(view_.data()) + offset * size_of(view_.dtype());
}

}  // namespace shapejit::test
