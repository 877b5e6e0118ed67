// Operators that give a new tensor with the elements of others. They are views, cats and masks, and so fuse
// as those do.
#include <algorithm>
#include <vector>

#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

Scalar number(std::size_t dim) { return static_cast<std::int64_t>(dim); }

Layout like_self(const Call& call) { return layout_in_order_of(call.layout(0), call.shape(0)); }

// ---- stack

Layout infer_stack(const Call& call) {
  const auto& tensors = std::get<RefList>(call[0]);
  const Layout& first = call.layout_of(tensors.front());
  call.require_allowed_rank(first.shape.size() + 1);
  const std::size_t dim = call.dimension(1, call.integer(1), first.shape.size() + 1);
  const auto with_entry = [dim](Dims dims, std::int64_t entry) {
    dims.push_back(entry);
    std::rotate(dims.begin() + dim, dims.end() - 1, dims.end());
    return dims;
  };
  CommonDType common(call.dialect());
  std::vector<Dims> orders;
  for (const Ref tensor : tensors) {
    const Layout& each = call.layout_of(tensor);
    if (each.shape != first.shape)
      call.refuse({}, "tensor 0 is {} and tensor {} is {}; all must have one shape", first, orders.size(),
                  each);
    common.add(each.dtype);
    orders.push_back(with_entry(IndexMap::identity(each.shape).strides_along(each.strides, each.shape.size()),
                                dim == 0 ? INT64_MAX : 0));
  }
  const Dims shape = with_entry(first.shape, std::ssize(tensors));
  call.require_addressable(shape);
  return {common.get(), shape, dense_strides_like(shape, orders)};
}

Ref expand_stack(const Call& /*call*/, const Layout& /*result*/, const Composer& composer) {
  RefList pieces = std::get<RefList>(composer[0]);
  for (Ref& piece : pieces) piece = composer.apply("unsqueeze", {piece, composer[1]});
  return composer.apply("cat", {pieces, composer[1]});
}

// ---- flip

Layout infer_flip(const Call& call) {
  call.dimensions(1);
  return like_self(call);
}

Ref expand_flip(const Call& call, const Layout& result, const Composer& composer) {
  const AxisSet dims = call.dimensions(1);
  Ref x = composer.tensor(0);
  for (std::size_t dim = 0; dim < result.shape.size(); ++dim) {
    if (dims[dim]) x = composer.apply("slice", {x, number(dim)}, {{"step", Scalar(-1)}});
  }
  return x;
}

// ---- roll

// For each dimension, or for the flattened tensor: from 0 to less than its extent.
Dims shifts_of(const Call& call) {
  const IntList shifts = call.integers(1);
  const IntList dims = call.integers(2);
  if (shifts.size() != std::max<std::size_t>(dims.size(), 1))
    call.refuse({1, 2}, "there must be a shift for each of dims, or one shift and no dims");
  const Dims shape = dims.empty() ? Dims{element_count(call.shape(0))} : call.shape(0);
  if (shape.empty()) call.refuse({0, 2}, "self has no dimensions");
  Dims total = Dims::filled(shape.size(), 0);
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    const std::size_t dim = dims.empty() ? 0 : call.dimension(2, dims[i], shape.size());
    if (shape[dim] > 0) total[dim] = (total[dim] + shifts[i] % shape[dim] + shape[dim]) % shape[dim];
  }
  return total;
}

Layout infer_roll(const Call& call) {
  shifts_of(call);
  if (!call.integers(2).empty()) return like_self(call);
  return {call.dtype(0), call.shape(0), row_major_strides(call.shape(0))};
}

Ref expand_roll(const Call& call, const Layout& result, const Composer& composer) {
  const Dims shifts = shifts_of(call);
  const bool is_flat = call.integers(2).empty();
  Ref x = is_flat ? composer.reshape(composer.tensor(0), {-1}) : composer.tensor(0);
  for (std::size_t dim = 0; dim < shifts.size(); ++dim) {
    if (shifts[dim] == 0) continue;
    const Ref last = composer.apply("slice", {x, number(dim), Scalar(-shifts[dim])});
    const Ref rest = composer.apply("slice", {x, number(dim), None(), Scalar(-shifts[dim])});
    x = composer.apply("cat", {RefList{last, rest}, number(dim)});
  }
  return is_flat ? composer.reshape(x, result.shape) : x;
}

// ---- repeat

// Of self, with as many dimensions as there are repeats.
Dims shape_to_repeat(const Call& call) {
  Dims shape = Dims::filled(std::get<IntList>(call[1]).size() - call.rank(0), 1);
  for (const std::int64_t extent : call.shape(0)) shape.push_back(extent);
  return shape;
}

Layout infer_repeat(const Call& call) {
  const auto& repeats = std::get<IntList>(call[1]);
  call.require_allowed_rank(repeats.size());
  if (repeats.size() < call.rank(0))
    call.refuse({0, 1}, "repeats must have an entry for each dimension of self");
  Dims shape = shape_to_repeat(call);
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (repeats[dim] < 0) call.refuse({1}, "an entry cannot be negative");
    if (__builtin_mul_overflow(shape[dim], repeats[dim], &shape[dim]))
      call.refuse({0, 1}, "dimension {} would be too long", dim);
  }
  call.require_addressable(shape);
  return {call.dtype(0), shape, row_major_strides(shape)};
}

// Each dimension is broadcast along a new one before it, and the two are merged. What there is no room for
// among the dimensions is left for a further round.
Ref expand_repeat(const Call& call, const Layout& result, const Composer& composer) {
  if (element_count(result.shape) == 0) return composer.filled(Scalar(0), result.dtype, result.shape);
  Dims shape = shape_to_repeat(call);
  Ref x = composer.tensor(0);
  do {
    std::size_t room =
        kMaxRank - std::ranges::count_if(shape, [](std::int64_t extent) { return extent > 1; });
    if (room == 0 && shape != result.shape) call.refuse({0}, "it has too many dimensions to repeat");
    IntList own;
    IntList spread;
    const auto add_dimension = [&](std::int64_t from, std::int64_t to) {
      own.push_back(from);
      spread.push_back(to);
    };
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      const std::int64_t extent = shape[dim];
      if (extent < result.shape[dim] && room > 0) {
        add_dimension(1, result.shape[dim] / extent);
        shape[dim] = result.shape[dim];
        --room;
      }
      if (extent > 1) add_dimension(extent, extent);
    }
    x = composer.reshape(composer.apply("broadcast_to", {composer.reshape(x, Dims(own)), spread}), shape);
  } while (shape != result.shape);
  return x;
}

// ---- tril and triu

Layout infer_triangle(const Call& call) {
  if (call.rank(0) < 2) call.refuse({0}, "it must be a matrix or a batch of matrices");
  return like_self(call);
}

// Zeroes the elements whose diagonal is `beyond` the given one.
Ref zero_diagonals(std::string_view beyond, const Call& call, const Composer& composer) {
  const std::int64_t rows = call.shape(0).end()[-2];
  const std::int64_t columns = call.shape(0).back();
  const Ref diagonals = composer.positions({rows, columns}, {-1, 1});
  const Ref is_zero =
      composer.apply(beyond, {diagonals, Scalar(std::clamp(call.integer(1), -rows, columns))});
  return composer.apply("masked_fill", {composer[0], is_zero, Scalar(false)});
}

Ref expand_tril(const Call& call, const Layout& /*result*/, const Composer& composer) {
  return zero_diagonals("gt", call, composer);
}

Ref expand_triu(const Call& call, const Layout& /*result*/, const Composer& composer) {
  return zero_diagonals("lt", call, composer);
}

constexpr CompositeRow kRearrangingRows[] = {
    {"stack(Tensor[] tensors, int dim=0) -> Tensor",
     "Tensors of one shape side by side along a new dimension `dim`, in their common dtype.", kAllDTypes.name,
     infer_stack, expand_stack},
    {"flip(Tensor self, int[] dims) -> Tensor", "`self` reversed along each of `dims`.", kAllDTypes.name,
     infer_flip, expand_flip},
    {"roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor",
     "`self` moved forward along each of `dims`, with what leaves the end coming in at the start. Without "
     "`dims`, its elements move in row-major order.",
     kAllDTypes.name, infer_roll, expand_roll},
    {"repeat(Tensor self, SymInt[] repeats) -> Tensor",
     "So many copies of `self` along each dimension, as NumPy's `tile` makes.", kAllDTypes.name, infer_repeat,
     expand_repeat},
    {"tril(Tensor self, SymInt diagonal=0) -> Tensor",
     "The matrices of `self` with zeros above a diagonal. The main one is 0, and those above it are "
     "positive.",
     kAllDTypes.name, infer_triangle, expand_tril},
    {"triu(Tensor self, SymInt diagonal=0) -> Tensor", "The matrices of `self` with zeros below a diagonal.",
     kAllDTypes.name, infer_triangle, expand_triu},
};

}  // namespace

std::span<const CompositeRow> rearranging_rows() { return kRearrangingRows; }

}  // namespace shapejit::ops
