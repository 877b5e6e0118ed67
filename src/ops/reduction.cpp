#include "ops/reduction.hpp"

#include <algorithm>
#include <cstdlib>

#include "ir/fold.hpp"

namespace shapejit::ops {
namespace {

// No dimension named means all of them, unless the parameter is a plain list, as that of `any` is.
AxisSet named_dimensions(const Call& call) {
  const std::optional<std::size_t> i = call.schema().find("dim");
  if (!i || !call.has(*i)) return AxisSet().set();
  const auto* list = std::get_if<IntList>(&call[*i]);
  if (list != nullptr && list->empty() && call.schema().parameters[*i].type == ParameterType::kDimList)
    return AxisSet().set();
  return call.dimensions(*i);
}

AxisSet trailing_dimensions(const Call& call) {
  const auto& normalized = std::get<IntList>(call[1]);
  const Dims& shape = call.shape(0);
  if (normalized.empty() || normalized.size() > shape.size() ||
      !std::equal(normalized.begin(), normalized.end(), shape.end() - normalized.size())) {
    call.refuse({0, 1}, "normalized_shape must be the extents of one or more of input's last dimensions");
  }
  for (std::size_t i = 2; i < call.size(); ++i) {
    if (is_tensor(call[i]) && !std::ranges::equal(call.shape(i), normalized))
      call.refuse({1, i}, "{} must have the shape normalized_shape", call.name(i));
  }
  return AxisSet().set() << (shape.size() - normalized.size());
}

std::int64_t spacing_of(const Layout& self, AxisSet dims) {
  std::int64_t along = INT64_MAX;
  std::int64_t across = INT64_MAX;
  for (std::size_t dim = 0; dim < self.shape.size(); ++dim) {
    std::int64_t& least = dims[dim] ? along : across;
    if (self.shape[dim] > 1 && self.strides[dim] != 0) least = std::min(least, std::abs(self.strides[dim]));
  }
  return across < along && along != INT64_MAX ? along : 0;
}

}  // namespace

ir::Value RowArgs::element() const {
  ir::Builder& b = *builder;
  const DType number = dtype == DType::kBool ? DType::kI32 : dtype;
  if (length == 0) return b.integer(ir::compute_type(number), 0);
  return promote_to(values[0].dtype == dtype ? values[0] : cast(values[0], dtype), number).value;
}

ir::Value RowArgs::fold(ir::Op op, ir::Value term) const {
  if (length == 0) return builder->from_bits(term.type(), ir::fold_identity(op, term.type()));
  return length == 1 ? term : fold_row(op, term);
}

ir::Value RowArgs::extreme(ir::Op op, ir::Value term) const {
  if (!ir::is_float(term.type())) return ordered(fold(op, ordered(term, dtype)), dtype);
  return op == ir::Op::kMin ? fold(ir::Op::kMinimum, term) : -fold(ir::Op::kMinimum, -term);
}

Reduction infer_reduction(const ReductionRow& row, const Call& call, Layout& result) {
  using enum ReductionRow::Form;
  const AxisSet named = row.form == kOverTrailing ? trailing_dimensions(call) : named_dimensions(call);
  const std::optional<std::size_t> keepdim = call.schema().find("keepdim");
  const Layout& self = call.layout(0);
  Reduction reduction{.keeps_shape = row.form != kFolds};
  for (int dim = 0; dim < std::ssize(self.shape); ++dim) {
    const std::int64_t extent = self.shape[dim];
    const bool is_kept = !named[dim] || reduction.keeps_shape;
    const std::size_t axis = is_kept ? result.shape.size() : IndexMap::kFirstSum + reduction.row.size();
    if (extent != 1) reduction.map.add(dim, static_cast<int>(axis));
    if (extent != 1 && named[dim]) {
      reduction.dims.set(dim);
      reduction.row.push_back(extent);
    }
    if (is_kept || (keepdim && call.integer(*keepdim) != 0)) result.shape.push_back(is_kept ? extent : 1);
  }
  reduction.spacing = spacing_of(self, reduction.dims);
  result.dtype = row.type(call, reduction);
  call.require_addressable(result.shape);
  const Dims order = reduction.map.strides_along(self.strides, result.shape.size());
  result.strides = dense_strides_like(result.shape, {&order, 1});
  return reduction;
}

}  // namespace shapejit::ops
