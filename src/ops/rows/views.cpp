#include <algorithm>
#include <utility>

#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

ViewMap expand(const Call& call, Dims& shape) {
  const Dims& self = call.shape(0);
  const auto& size = std::get<IntList>(call[1]);
  call.require_allowed_rank(size.size());
  if (size.size() < self.size()) call.refuse({0, 1}, "size must have at least as many dimensions as self");
  const std::size_t added = size.size() - self.size();
  for (std::size_t dim = 0; dim < size.size(); ++dim) {
    shape.push_back(size[dim] == -1 && dim >= added ? self[dim - added] : size[dim]);
    if (shape.back() < 0)
      call.refuse({0, 1}, "an extent cannot be negative, except -1 to keep one of self's");
  }
  if (!broadcasts_to(self, shape))
    call.refuse({0, 1}, "only a dimension of extent 1 can take another extent");
  return IndexMap::shifted(self, added);
}

IndexMap swap_dimensions(const Dims& self, std::size_t a, std::size_t b, Dims& shape) {
  shape = self;
  if (a != b) std::swap(shape[a], shape[b]);
  return IndexMap::of(self, [&](std::size_t dim) { return dim == a || dim == b ? a + b - dim : dim; });
}

ViewMap transpose(const Call& call, Dims& shape) {
  const std::size_t dim0 = call.dimension(1, call.integer(1));
  return swap_dimensions(call.shape(0), dim0, call.dimension(2, call.integer(2)), shape);
}

ViewMap transpose_matrices(const Call& call, Dims& shape) {
  const std::size_t rank = call.rank(0);
  if (rank == 1) call.refuse({0}, "it must be a matrix or a batch of matrices");
  return rank == 0 ? IndexMap() : swap_dimensions(call.shape(0), rank - 2, rank - 1, shape);
}

ViewMap permute(const Call& call, Dims& shape) {
  const Dims& self = call.shape(0);
  const auto& dims = std::get<IntList>(call[1]);
  if (dims.size() != self.size()) call.refuse({0, 1}, "dims must have one entry for each dimension of self");
  Dims axes = Dims::filled(self.size(), IndexMap::kNoAxis);
  for (const std::int64_t entry : dims) {
    const std::size_t dim = call.dimension(1, entry, self.size());
    if (axes[dim] != IndexMap::kNoAxis) call.refuse({0, 1}, "dimension {} comes twice", dim);
    axes[dim] = std::ssize(shape);
    shape.push_back(self[dim]);
  }
  return IndexMap::of(self, [&](std::size_t dim) { return axes[dim]; });
}

ViewMap unsqueeze(const Call& call, Dims& shape) {
  const Dims& self = call.shape(0);
  call.require_allowed_rank(self.size() + 1);
  const std::size_t added = call.dimension(1, call.integer(1), self.size() + 1);
  shape = self;
  shape.push_back(1);
  std::rotate(shape.begin() + added, shape.end() - 1, shape.end());
  return IndexMap::of(self, [&](std::size_t dim) { return dim < added ? dim : dim + 1; });
}

constexpr ViewRow kViewRows[] = {
    {"broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)\n"
     "expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)",
     "`self` repeated to the shape `size`, in which -1 keeps an extent.", expand},
    {"transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", "`self` with two dimensions swapped.",
     transpose},
    {"mT(Tensor(a) self) -> Tensor(a)", "`self` with its last two dimensions swapped.", transpose_matrices},
    {"permute(Tensor(a) self, int[] dims) -> Tensor(a)", "`self` with its dimensions in the order `dims`.",
     permute},
    {"unsqueeze(Tensor(a) self, int dim) -> Tensor(a)", "`self` with a new dimension of extent 1 at `dim`.",
     unsqueeze},
};

}  // namespace

std::span<const ViewRow> view_rows() { return kViewRows; }

}  // namespace shapejit::ops
