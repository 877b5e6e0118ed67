#pragma once

#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>

namespace shapejit::ops {

// All that is known of a tensor without its data. Strides count elements.
struct Layout {
  DType dtype = DType::kF32;
  Dims shape;
  Dims strides;

  bool operator==(const Layout&) const = default;
};

}  // namespace shapejit::ops
