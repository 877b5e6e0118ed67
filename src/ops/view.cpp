#include "ops/view.hpp"

namespace shapejit::ops {

Viewing infer_view(const ViewRow& row, const Call& call, Layout& result) {
  const Layout& self = call.layout(0);
  result.dtype = self.dtype;
  Viewing view;
  if (const auto* rule = std::get_if<ViewRow::AxisRule>(&row.rule)) {
    view.axes = (*rule)(call, result.shape);
  } else {
    const Window window = std::get<ViewRow::WindowRule>(row.rule)(call);
    result.shape = window.shape;
    const std::optional<AxisMap> axes = match_shapes(self.shape, window.shape);
    if (!axes) {
      const std::optional<Placement> placement = window.apply({self.strides});
      result.strides = placement ? placement->strides : row_major_strides(result.shape);
      return {.window = window, .offset = placement ? placement->offset : 0, .copies = !placement};
    }
    view.axes = *axes;
  }
  view.axes.drop_unit_dimensions(self.shape);
  call.require_addressable(result.shape);
  result.strides = view.axes.strides_along(self.strides, result.shape.size());
  return view;
}

}  // namespace shapejit::ops
