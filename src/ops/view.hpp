#pragma once

#include <string_view>

#include "ops/call.hpp"
#include "ops/shapes.hpp"

namespace shapejit::ops {

struct ViewRow {
  std::string_view schemas;
  std::string_view summary;
  // Fills in the view's shape, and gives the dimension of the view for each dimension of `self`.
  AxisMap (*rule)(const Call&, Dims& shape);
};

// Fills in the layout of the view, and gives the same map. Throws Error.
AxisMap infer_view(const ViewRow& row, const Call& call, Layout& result);

}  // namespace shapejit::ops
