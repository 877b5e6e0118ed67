#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/call.hpp"
#include "ops/shapes.hpp"
#include "ops/window.hpp"

namespace shapejit::ops {

// Exactly one of the two rules is set.
struct ViewRow {
  std::string_view schemas;
  std::string_view summary;
  // Fills in the view's shape, and gives the dimension of the view for each dimension of `self`.
  AxisMap (*rule)(const Call&, Dims& shape);
  Window (*window)(const Call&) = nullptr;
};

// One use of a view operator.
struct Viewing {
  AxisMap axes;  // as above, unless there is a window
  std::optional<Window> window;
  std::int64_t offset = 0;  // of its first element from that of `self`, in the unit of the strides
  bool copies = false;      // the strides of `self` allow no view, so the layout is that of a row-major copy
};

// Fills in the layout of the view. Throws Error.
Viewing infer_view(const ViewRow& row, const Call& call, Layout& result);

}  // namespace shapejit::ops
