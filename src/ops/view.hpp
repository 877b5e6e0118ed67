#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/call.hpp"
#include "ops/index_map.hpp"

namespace shapejit::ops {

// From the dimensions of `self` to those of its view. A reshape that merges dimensions has none.
using ViewMap = std::optional<IndexMap>;

struct ViewRow {
  std::string_view schemas;
  std::string_view summary;
  ViewMap (*rule)(const Call&, Dims& shape);  // also fills in the view's shape
  bool is_reshape = false;  // it has all the elements of `self`, in the same row-major order
};

// One use of a view operator.
struct Viewing {
  ViewMap map;
  std::int64_t offset = 0;  // of its first element from that of `self`, in the unit of the strides
  bool copies = false;      // the strides of `self` allow no view, so the layout is that of a row-major copy
};

// Fills in the layout of the view. Throws Error.
Viewing infer_view(const ViewRow& row, const Call& call, Layout& result);

// The strides under which the same elements, in row-major order, have the shape `to`, if there are any.
std::optional<Dims> reshaped_strides(const Dims& from, const Dims& strides, const Dims& to);

}  // namespace shapejit::ops
