#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "ops/call.hpp"
#include "ops/shapes.hpp"
#include "ops/window.hpp"

namespace shapejit::ops {

struct ViewRow {
  // Fills in the view's shape, and gives the dimension of the view for each dimension of `self`.
  using AxisRule = AxisMap (*)(const Call&, Dims& shape);
  using WindowRule = Window (*)(const Call&);

  std::string_view schemas;
  std::string_view summary;
  std::variant<AxisRule, WindowRule> rule;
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
