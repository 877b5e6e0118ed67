// Padding is a slice, joined with broadcast numbers by a cat for each dimension.
#include <algorithm>

#include "ops/checks.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

Layout infer_constant_pad(const Call& call) {
  const auto& pad = std::get<IntList>(call[1]);
  if (pad.size() % 2 != 0 || pad.size() > 2 * call.rank(0))
    call.refuse({0, 1}, "pad must have two entries for each of some last dimensions, the last one first");
  Dims shape = call.shape(0);
  for (std::size_t i = 0; i < pad.size(); i += 2) {
    const std::size_t dim = shape.size() - 1 - (i / 2);
    const auto [low, high] = std::minmax(pad[i], pad[i + 1]);
    if (low < -shape[dim] || (high < 0 && high < -(shape[dim] + low)))
      call.refuse({0, 1}, "that cuts more from dimension {} than its {} elements", dim, shape[dim]);
    if (__builtin_add_overflow(shape[dim], low, &shape[dim]) ||
        __builtin_add_overflow(shape[dim], high, &shape[dim]))
      call.refuse({0, 1}, "dimension {} would be too long", dim);
  }
  call.require_addressable(shape);
  if (std::ranges::any_of(pad, [](std::int64_t count) { return count > 0; }))
    require_fits(call, 2, call.dtype(0));
  return layout_in_order_of(call.layout(0), shape);
}

Ref expand_constant_pad(const Call& call, const Layout& result, const Composer& composer) {
  const auto& pad = std::get<IntList>(call[1]);
  Ref padded = composer.tensor(0);
  Dims shape = call.shape(0);
  for (std::size_t i = 0; i < pad.size(); i += 2) {
    const auto dim = static_cast<std::int64_t>(shape.size() - 1 - (i / 2));
    if (pad[i] >= 0 && pad[i + 1] >= 0) continue;
    const std::int64_t start = std::max<std::int64_t>(-pad[i], 0);
    const std::int64_t end = shape[dim] + std::min<std::int64_t>(pad[i + 1], 0);
    padded = composer.apply("slice", {padded, Scalar(dim), Scalar(start), Scalar(end)});
    shape[dim] = end - start;
  }
  if (element_count(shape) == 0) return composer.filled(composer[2], result.dtype, result.shape);
  for (std::size_t i = 0; i < pad.size(); i += 2) {
    const auto dim = static_cast<std::int64_t>(shape.size() - 1 - (i / 2));
    const auto border = [&](std::int64_t count) {
      shape[dim] = count;
      return composer.filled(composer[2], result.dtype, shape);
    };
    RefList pieces{padded};
    if (pad[i] > 0) pieces.insert(pieces.begin(), border(pad[i]));
    if (pad[i + 1] > 0) pieces.push_back(border(pad[i + 1]));
    if (pieces.size() > 1) padded = composer.apply("cat", {pieces, Scalar(dim)});
    shape[dim] = result.shape[dim];
  }
  return padded;
}

constexpr CompositeRow kPaddingRows[] = {
    {"constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor",
     "`self` with `value` around it. `pad` counts the elements before and after each dimension, from the "
     "last one on, and a negative count removes some.",
     kAllDTypes.name, infer_constant_pad, expand_constant_pad},
};

}  // namespace

std::span<const CompositeRow> padding_rows() { return kPaddingRows; }

}  // namespace shapejit::ops
