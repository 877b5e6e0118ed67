#include "ops/view.hpp"

#include "ops/shapes.hpp"

namespace shapejit::ops {

Viewing infer_view(const ViewRow& row, const Call& call, Layout& result) {
  const Layout& self = call.layout(0);
  result.dtype = self.dtype;
  Viewing view{row.rule(call, result.shape)};
  call.require_addressable(result.shape);
  if (view.map) {
    result.strides = view.map->strides_along(self.strides, result.shape.size());
    view.offset = view.map->offset_in(self.strides);
  } else {
    const std::optional<Dims> strides = reshaped_strides(self.shape, self.strides, result.shape);
    result.strides = strides ? *strides : row_major_strides(result.shape);
    view.copies = !strides;
  }
  return view;
}

// From the innermost dimension out, each new one is cut from a run of evenly spaced elements.
std::optional<Dims> reshaped_strides(const Dims& from, const Dims& strides, const Dims& to) {
  Dims result = Dims::filled(to.size(), 0);
  if (element_count(from) == 0) return result;
  std::size_t next = from.size();
  std::int64_t run = 1;
  std::int64_t spacing = 0;
  for (std::size_t dim = to.size(); dim-- > 0;) {
    while (run % to[dim] != 0) {
      if (from[--next] == 1) continue;
      if (run == 1) spacing = strides[next];
      if (strides[next] != run * spacing) return std::nullopt;
      run *= from[next];
    }
    if (to[dim] == 1) continue;
    result[dim] = spacing;
    spacing *= to[dim];
    run /= to[dim];
  }
  return result;
}

}  // namespace shapejit::ops
