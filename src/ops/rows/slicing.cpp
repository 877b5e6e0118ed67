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

Window reshape(const Call& call) {
  const auto& extents = std::get<IntList>(call[1]);
  call.require_allowed_rank(extents.size());
  Window window{call.shape(0), Dims(extents)};
  std::int64_t* const open = std::ranges::find(window.shape, -1);
  if (open != window.shape.end()) *open = 1;
  if (std::ranges::any_of(window.shape, [](std::int64_t extent) { return extent < 0; }))
    call.refuse({0, 1}, "an extent cannot be negative, except for one -1 that takes what is left");
  call.require_addressable(window.shape);
  const std::int64_t elements = element_count(window.sliced);
  if (open != window.shape.end()) {
    if (element_count(window.shape) == 0) call.refuse({0, 1}, "beside an extent of 0, -1 could be anything");
    *open = elements / element_count(window.shape);
  }
  if (element_count(window.shape) != elements)
    call.refuse({0, 1}, "the shape must hold self's {} elements", elements);
  return window;
}

Window squeeze(const Call& call) {
  const Dims& self = call.shape(0);
  const std::size_t dim = call.dimension(1, call.integer(1), std::max<std::size_t>(self.size(), 1));
  return {self, !self.empty() && self[dim] == 1 ? without_dimension(self, dim) : self};
}

std::size_t sliced_dimension(const Call& call) {
  if (call.rank(0) == 0) call.refuse({0}, "it needs at least one dimension");
  return call.dimension(1, call.integer(1), call.rank(0));
}

Window slice(const Call& call) {
  Window window{.sliced = call.shape(0), .dim = sliced_dimension(call), .step = call.integer(4)};
  if (window.step <= 0) call.refuse({4}, "it must be positive");
  const std::int64_t extent = window.sliced[window.dim];
  const auto bound = [&](std::size_t i, std::int64_t unless_given) {
    const std::int64_t index = call.has(i) ? call.integer(i) : unless_given;
    return std::clamp<std::int64_t>(index < 0 ? index + extent : index, 0, extent);
  };
  window.start = bound(2, 0);
  const std::int64_t span = bound(3, extent) - window.start;
  window.sliced[window.dim] = span > 0 ? ((span - 1) / window.step) + 1 : 0;
  window.shape = window.sliced;
  return window;
}

Window select(const Call& call) {
  Window window{.sliced = call.shape(0), .dim = sliced_dimension(call), .start = call.integer(2)};
  const std::int64_t extent = window.sliced[window.dim];
  if (window.start < -extent || window.start >= extent)
    call.refuse({0, 1, 2}, "that dimension has {} indices", extent);
  if (window.start < 0) window.start += extent;
  window.sliced[window.dim] = 1;
  window.shape = without_dimension(window.sliced, window.dim);
  return window;
}

constexpr ViewRow kSlicingRows[] = {
    {"reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)",
     "The elements of `self`, in row-major order, in a shape in which -1 takes what is left.", reshape},
    {"squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)",
     "`self` without dimension `dim`, if its extent is 1.", squeeze},
    {"slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> "
     "Tensor(a)",
     "Python's `start:end:step` along `dim`, with a positive step.", slice},
    {"select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)",
     "`self` at one index of `dim`, without that dimension.", select},
};

constexpr JoinRow kJoinRows[] = {
    {"cat(Tensor[] tensors, int dim=0) -> Tensor",
     "The tensors one after another along `dim`, in their common dtype."},
};

}  // namespace

std::span<const ViewRow> slicing_rows() { return kSlicingRows; }
std::span<const JoinRow> join_rows() { return kJoinRows; }

}  // namespace shapejit::ops
