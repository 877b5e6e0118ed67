#include <algorithm>

#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

Dims without_dimension(const Dims& shape, std::size_t dropped) {
  Dims rest;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (dim != dropped) rest.push_back(shape[dim]);
  }
  return rest;
}

// Each dimension of `from` becomes consecutive ones of `to`, if that is all that a reshape does.
ViewMap split_dimensions(const Dims& from, const Dims& to) {
  if (element_count(from) == 0) return match_shapes(from, to).value_or(IndexMap());
  IndexMap map;
  for (int dim = 0, axis = 0; dim < std::ssize(from); ++dim) {
    for (std::int64_t left = from[dim]; left > 1; ++axis) {
      if (left % to[axis] != 0) return std::nullopt;
      left /= to[axis];
      if (to[axis] != 1) map.add(dim, axis, left);
    }
  }
  return map;
}

ViewMap reshape(const Call& call, Dims& shape) {
  const auto& extents = std::get<IntList>(call[1]);
  call.require_allowed_rank(extents.size());
  shape = Dims(extents);
  std::int64_t* const open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
    call.refuse({0, 1}, "an extent cannot be negative, except for one -1 that takes what is left");
  call.require_addressable(shape);
  const std::int64_t elements = element_count(call.shape(0));
  if (open != shape.end()) {
    if (element_count(shape) == 0) call.refuse({0, 1}, "beside an extent of 0, -1 could be anything");
    *open = elements / element_count(shape);
  }
  if (element_count(shape) != elements)
    call.refuse({0, 1}, "the shape must hold self's {} elements", elements);
  return split_dimensions(call.shape(0), shape);
}

ViewMap squeeze(const Call& call, Dims& shape) {
  const Dims& self = call.shape(0);
  const std::size_t dim = call.dimension(1, call.integer(1));
  shape = !self.empty() && self[dim] == 1 ? without_dimension(self, dim) : self;
  return match_shapes(self, shape);
}

std::size_t sliced_dimension(const Call& call, std::size_t i) {
  if (call.rank(0) == 0) call.refuse({0}, "it needs at least one dimension");
  return call.dimension(i, call.integer(i), call.rank(0));
}

ViewMap slice(const Call& call, Dims& shape) { return slice_of(call, 1, shape); }
ViewMap select(const Call& call, Dims& shape) { return selection_of(call, 1, shape); }

constexpr ViewRow kSlicingRows[] = {
    {"reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)",
     "The elements of `self`, in row-major order, in a shape in which -1 takes what is left.", reshape, true},
    {"squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)",
     "`self` without dimension `dim`, if its extent is 1.", squeeze, true},
    {"slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> "
     "Tensor(a)",
     "Python's `start:end:step` along `dim`. Unlike ATen's, the step may be negative.", slice},
    {"select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)",
     "`self` at one index of `dim`, without that dimension.", select},
};

constexpr JoinRow kJoinRows[] = {
    {"cat(Tensor[] tensors, int dim=0) -> Tensor",
     "The tensors one after another along `dim`, in their common dtype."},
};

}  // namespace

ViewMap slice_of(const Call& call, std::size_t first, Dims& shape) {
  const std::size_t dim = sliced_dimension(call, first);
  const std::int64_t step = call.integer(first + 3);
  if (step == 0) call.refuse({first + 3}, "it cannot be zero");
  shape = call.shape(0);
  const std::int64_t extent = shape[dim];
  const bool is_forward = step > 0;
  const std::int64_t lowest = is_forward ? 0 : -1;
  const std::int64_t highest = extent + lowest;
  const auto bound = [&](std::size_t i, std::int64_t unless_given) {
    if (!call.has(i)) return unless_given;
    return std::clamp(call.integer(i) + (call.integer(i) < 0 ? extent : 0), lowest, highest);
  };
  const std::int64_t start = bound(first + 1, is_forward ? lowest : highest);
  const std::int64_t span = bound(first + 2, is_forward ? highest : lowest) - start;
  const std::int64_t direction = is_forward ? 1 : -1;
  shape[dim] = span * direction > 0 ? ((span - direction) / step) + 1 : 0;
  if (shape[dim] == extent && (is_forward || extent <= 1)) return IndexMap::identity(shape);
  if (element_count(shape) == 0) return IndexMap();
  return IndexMap::stepping(call.shape(0), dim, start, shape[dim] == 1 ? 0 : step);
}

ViewMap selection_of(const Call& call, std::size_t first, Dims& shape) {
  const Dims& self = call.shape(0);
  const std::size_t dim = sliced_dimension(call, first);
  const std::int64_t index = call.integer(first + 1);
  if (index < -self[dim] || index >= self[dim])
    call.refuse_index({0, first, first + 1}, fmt::format("that dimension has {} indices", self[dim]));
  shape = without_dimension(self, dim);
  if (self[dim] != 1 && element_count(shape) == 0) return IndexMap();
  return IndexMap::stepping(self, dim, index < 0 ? index + self[dim] : index, 0)
      .then(IndexMap::of(self, [&](std::size_t each) { return each < dim ? each : each - 1; }));
}

std::span<const ViewRow> slicing_rows() { return kSlicingRows; }
std::span<const JoinRow> join_rows() { return kJoinRows; }

}  // namespace shapejit::ops
