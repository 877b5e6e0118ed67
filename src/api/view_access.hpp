#pragma once

#include <shapejit/view.hpp>

#include <cstdint>

namespace shapejit {

struct ViewAccess {
  // The memory of `whole` in another layout, from `offset` elements on. It shares the buffer.
  static View part_of(const View& whole, std::int64_t offset, const Dims& shape, const Dims& strides) {
    View part = whole;
    if (whole.data_ != nullptr)
      part.data_ = static_cast<char*>(whole.data_) + (offset * size_of(whole.dtype_));
    part.shape_ = shape;
    part.strides_ = strides;
    return part;
  }
};

}  // namespace shapejit
