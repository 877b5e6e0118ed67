#include "ops/view.hpp"

namespace shapejit::ops {

AxisMap infer_view(const ViewRow& row, const Call& call, Layout& result) {
  const Layout& self = call.layout(0);
  AxisMap axes = row.rule(call, result.shape);
  axes.drop_unit_dimensions(self.shape);
  call.require_addressable(result.shape);
  result.dtype = self.dtype;
  result.strides = axes.strides_along(self.strides, result.shape.size());
  return axes;
}

}  // namespace shapejit::ops
