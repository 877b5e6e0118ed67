// An operator that reads at some indices and one that writes there share the rule for those places.
#include <algorithm>
#include <utility>

#include "ops/checks.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

// As in ATen, a tensor of rank 0 has one dimension here.
Dims at_least_one_dimension(const Dims& shape) { return shape.empty() ? Dims{1} : shape; }

// Indexed dimensions, whose tensors broadcast to `shape`, give way to that shape. It comes after `before` of
// the other dimensions.
Indexing replace_dimensions(const Call& call, std::vector<Indexing::Index> indices, const Dims& shape,
                            std::size_t before) {
  const Dims self = at_least_one_dimension(call.shape(0));
  call.require_allowed_rank(self.size() - indices.size() + shape.size());
  Indexing places{.indices = std::move(indices)};
  Dims axes;
  std::vector<std::int64_t> space;
  for (std::size_t dim = 0; dim < self.size(); ++dim) {
    const auto index = std::ranges::find(places.indices, dim, &Indexing::Index::dim);
    if (index != places.indices.end()) {
      const Dims& own = call.layout_of(index->tensor).shape;
      index->extent = self[dim];
      index->map = IndexMap::shifted(own, before + shape.size() - own.size());
      axes.push_back(Indexing::axis_of_index(index - places.indices.begin()));
      continue;
    }
    axes.push_back(static_cast<std::int64_t>(space.size() + (space.size() < before ? 0 : shape.size())));
    space.push_back(self[dim]);
  }
  space.insert(space.begin() + static_cast<std::ptrdiff_t>(before), shape.begin(), shape.end());
  places.space = Dims(space);
  places.map = IndexMap::of(self, [&](std::size_t dim) { return axes[dim]; });
  return places;
}

Indexing embedding(const Call& call) {
  call.require_rank(0, 2);
  return replace_dimensions(call, {{std::get<Ref>(call[1]), 1, 0}}, call.shape(1), 0);
}

// Whole slices, at the indices in a vector.
Indexing slices_at(const Call& call) {
  const std::size_t dim = call.dimension(1, call.integer(1));
  if (call.rank(2) > 1) call.refuse({2}, "it must be a vector, or have rank 0");
  return replace_dimensions(call, {{std::get<Ref>(call[2]), 2, dim}}, at_least_one_dimension(call.shape(2)),
                            dim);
}

Indexing index_select(const Call& call) {
  Indexing places = slices_at(call);
  places.keeps_order = call.dialect().library != Dialect::Library::kPyTorch;
  if (call.rank(0) > 0) return places;
  if (places.space[0] != 1) call.refuse({0, 2}, "a tensor of rank 0 takes just one index");
  places.space = {};
  return places;
}

// An element for each index, whose other coordinates are the index's own.
Indexing elements_at(const Call& call) {
  const std::size_t dim = call.dimension(1, call.integer(1));
  const Dims self = at_least_one_dimension(call.shape(0));
  const Dims index = at_least_one_dimension(call.shape(2));
  Indexing places{.space = call.shape(2)};
  if (element_count(index) == 0) return places;
  if (index.size() != self.size()) call.refuse({0, 2}, "they must have one rank");
  for (int each = 0; each < std::ssize(self); ++each) {
    const bool is_indexed = std::cmp_equal(each, dim);
    if (!is_indexed && index[each] > self[each])
      call.refuse({0, 1, 2}, "apart from dim, no dimension of index may be longer than that of self");
    if ((is_indexed ? self : index)[each] > 1)
      places.map.add(each, is_indexed ? Indexing::axis_of_index(0) : each);
  }
  places.indices.push_back({std::get<Ref>(call[2]), 2, dim, self[dim], IndexMap::identity(call.shape(2))});
  return places;
}

// NumPy's rule: the indices' shape stands where they do if they are neighbours, and otherwise comes first.
Indexing subscripts(const Call& call) {
  const auto& [tensors, dims, length] = std::get<OptionalRefList>(call[1]);
  if (std::cmp_greater(length, call.rank(0)))
    call.refuse({0}, "that is too few dimensions for {} indices", length);
  if (tensors.empty()) call.refuse({}, "indices needs at least one tensor");
  std::vector<Indexing::Index> indices;
  Dims shape;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Layout& layout = call.layout_of(tensors[i]);
    const std::string name = name_of(call, indices.emplace_back(tensors[i], 1, dims[i]));
    const bool is_aten_mask =
        layout.dtype == DType::kU8 && call.dialect().library == Dialect::Library::kPyTorch;
    if (layout.dtype == DType::kBool || is_aten_mask)
      call.refuse({}, "{} is {}, a mask, so a size would depend on its values; use where", name, layout);
    if (!broadcast_into(shape, layout.shape))
      call.refuse({}, "{} is {}, which does not broadcast with {}, the shape of those before it", name,
                  layout, shape);
  }
  const bool are_neighbours = dims.back() - dims.front() + 1 == std::ssize(dims);
  Indexing places = replace_dimensions(call, std::move(indices), shape, are_neighbours ? dims.front() : 0);
  places.wraps = places.keeps_order = true;
  return places;
}

void require_source_dtype(const Call& call, std::size_t source) {
  if (is_tensor(call[source]) && !call.dialect().is_numpy()) call.require_same_dtype(0, source);
  require_storable(call, source, call.dtype(0));
}

template <bool kAdds>
Indexing write_slices(const Call& call) {
  Indexing places = slices_at(call);
  require_source_dtype(call, 3);
  if (at_least_one_dimension(call.shape(3)) != places.space)
    call.refuse({0, 1, 2, 3}, "source must have the shape {}", places.space);
  places.write = {3, IndexMap::identity(call.shape(3)), kAdds, call.schema().find("alpha")};
  if (kAdds) require_fits(call, 4, call.dtype(0));
  return places;
}

Indexing index_fill(const Call& call) {
  Indexing places = slices_at(call);
  call.require_rank(3, 0);
  require_storable(call, 3, call.dtype(0));
  places.wraps = true;
  places.write = {3};
  return places;
}

template <bool kAdds>
Indexing write_elements(const Call& call) {
  Indexing places = elements_at(call);
  require_source_dtype(call, 3);
  places.write = {3, {}, kAdds};
  if (!is_tensor(call[3]) || places.indices.empty()) return places;
  const Dims source = at_least_one_dimension(call.shape(3));
  const Dims index = at_least_one_dimension(call.shape(2));
  if (!std::ranges::equal(index, source, std::less_equal()))
    call.refuse({2, 3}, "they must have one rank, and no dimension of index may be longer than that of src");
  places.write->map = IndexMap::identity(index);
  return places;
}

Indexing index_put(const Call& call) {
  Indexing places = subscripts(call);
  require_source_dtype(call, 2);
  const Dims& values = call.shape(2);
  const auto spare = std::max<std::ptrdiff_t>(std::ssize(values) - std::ssize(places.space), 0);
  const auto rest = Dims(std::span(values).subspan(spare));
  if (element_count(std::span(values).first(spare)) != 1 || !broadcasts_to(rest, places.space))
    call.refuse({0, 2}, "values must broadcast to {}, the shape of what the indices pick", places.space);
  const auto shift = std::ssize(places.space) - std::ssize(values);
  places.write = {
      2, IndexMap::of(values, [&](std::size_t dim) { return static_cast<std::ptrdiff_t>(dim) + shift; }),
      std::get<Scalar>(call[3]).to<bool>()};
  return places;
}

// The view's own arguments follow the source.
template <ViewMap (*kView)(const Call&, std::size_t first, Dims& shape)>
Indexing write_view(const Call& call) {
  Indexing places;
  places.map = kView(call, 2, places.space).value();
  if (call.shape(1) != places.space) call.refuse({0, 1}, "src must have the shape {}", places.space);
  places.write = {1, IndexMap::identity(places.space)};
  return places;
}

constexpr bool kAdding = true;

constexpr IndexingRow kIndexingRows[] = {
    {"embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, "
     "bool sparse=False) -> Tensor",
     "A row of `weight`, which may be packed or quantized, for each index. The other arguments concern only "
     "gradients.",
     embedding},
    {"index_select(Tensor self, int dim, Tensor index) -> Tensor",
     "The slices of `self` at the indices in a vector, along `dim`.", index_select},
    {"gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor",
     "An element of `self` for each index, such as `self[i, index[i, j]]` along dimension 1.", elements_at},
    {"index.Tensor(Tensor self, Tensor?[] indices) -> Tensor",
     "NumPy's `self[indices]`, in which `None` takes a whole dimension. A negative index counts from the "
     "end.",
     subscripts},
    {"index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor",
     "`self` with `source` in place of what `index_select` would give.", write_slices<!kAdding>},
    {"index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor",
     "`self` with `alpha * source` added to what `index_select` would give.", write_slices<kAdding>},
    {"index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor\n"
     "index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor",
     "`self` with `value` in place of what `index_select` would give. A negative index counts from the end.",
     index_fill},
    {"scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor\n"
     "scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor",
     "`self` with `src` or `value` in place of what `gather` would give.", write_elements<!kAdding>},
    {"scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
     "`self` with `src` added to what `gather` would give.", write_elements<kAdding>},
    {"index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
     "`self` with `values` in place of what `index` would give, or added to that.", index_put},
    {"slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) "
     "-> Tensor",
     "`self` with `src` in place of what `slice` would give.", write_view<slice_of>},
    {"select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor",
     "`self` with `src` in place of what `select` would give.", write_view<selection_of>},
};

}  // namespace

std::span<const IndexingRow> indexing_rows() { return kIndexingRows; }

}  // namespace shapejit::ops
