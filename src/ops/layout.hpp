#pragma once

#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>

#include "ir/formatting.hpp"

namespace shapejit::ops {

// All that is known of a tensor without its data. Strides count elements.
struct Layout {
  DType dtype = DType::kF32;
  Dims shape;
  Dims strides;

  bool operator==(const Layout&) const = default;
};

}  // namespace shapejit::ops

// Prints "f32[8, 64]", without the strides.
template <>
struct fmt::formatter<shapejit::ops::Layout> : fmt::formatter<std::string_view> {
  auto format(const shapejit::ops::Layout& layout, auto& context) const {
    return fmt::format_to(context.out(), "{}{}", layout.dtype, layout.shape);
  }
};
