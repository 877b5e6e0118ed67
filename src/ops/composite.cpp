#include "ops/composite.hpp"

#include <cstdlib>
#include <utility>

#include "ops/pointwise.hpp"
#include "ops/view.hpp"

namespace shapejit::ops {
namespace {

IntList as_list(const Dims& dims) { return {dims.begin(), dims.end()}; }

IndexMap map_along(const Dims& shape, const Argument& axes) {
  return IndexMap::of(shape, [&](std::size_t dim) { return std::get<IntList>(axes)[dim]; });
}

constexpr ViewRow kRearrangeRow{.schemas = "rearrange(Tensor(a) self, int[] axes, int[] shape) -> Tensor(a)",
                                .rule = [](const Call& call, Dims& shape) -> ViewMap {
                                  shape = Dims(std::get<IntList>(call[2]));
                                  return map_along(call.shape(0), call[1]);
                                }};

constexpr MatmulRow kContractRow{
    .schemas =
        "contract(Tensor a, Tensor b, int[] a_axes, int[] b_axes, ScalarType factor_dtype, "
        "ScalarType dtype) -> Tensor",
    .form = MatmulRow::Form::kIndexed};

constexpr PointwiseRow kConvertRow{
    .schemas = "convert(Tensor self, ScalarType dtype) -> Tensor",
    .typing = kAnyDType,
    .lower = [](ir::Builder& /*b*/, Args x) { return x[0]; },
    .check = [](const Call& call, DType& dtype) { dtype = std::get<DType>(call[1]); }};

constexpr PositionsRow kPositionsRow{"positions(int[] shape, int[] strides, ScalarType dtype) -> Tensor"};

constexpr PointwiseRow kSnapshotRow{.schemas = "snapshot(Tensor self) -> Tensor",
                                    .typing = kAnyDType,
                                    .lower = [](ir::Builder& /*b*/, Args x) { return x[0]; }};

}  // namespace

const Operator& snapshot_operator() { return *unlisted_operator<kSnapshotRow>(); }

Ref Composer::apply(std::string_view name, std::initializer_list<Argument> positional,
                    std::initializer_list<KeywordArgument> keywords) const {
  return add_(ops::bind(name, positional, keywords));
}

Ref Composer::reshape(Ref x, const Dims& shape) const { return apply("reshape", {x, as_list(shape)}); }

Ref Composer::filled(const Argument& number, DType dtype, const Dims& shape) const {
  return apply("broadcast_to", {apply("to", {number, dtype}), as_list(shape)});
}

Ref Composer::rearrange(Ref x, const Dims& axes, const Dims& shape) const {
  bool changes_nothing = axes.size() == shape.size();
  for (std::int64_t dim = 0; dim < std::ssize(axes); ++dim) changes_nothing &= axes[dim] == dim;
  return changes_nothing ? x : add_({unlisted_operator<kRearrangeRow>(), {x, as_list(axes), as_list(shape)}});
}

Ref Composer::contract(Ref a, const Dims& a_axes, Ref b, const Dims& b_axes, DType factor_dtype,
                       DType dtype) const {
  return add_(
      {unlisted_operator<kContractRow>(), {a, b, as_list(a_axes), as_list(b_axes), factor_dtype, dtype}});
}

Ref Composer::convert(Ref x, DType dtype) const {
  return add_({unlisted_operator<kConvertRow>(), {x, dtype}});
}

// A matmul or a view could not read positions from memory, so they pass through an operator that can be
// stored.
Ref Composer::positions(const Dims& shape, const Dims& strides) const {
  std::int64_t reach = 0;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) reach += (shape[dim] - 1) * std::abs(strides[dim]);
  const DType dtype = std::in_range<std::int32_t>(reach + 1) ? DType::kI32 : DType::kI64;
  return convert(add_({unlisted_operator<kPositionsRow>(), {as_list(shape), as_list(strides), dtype}}),
                 dtype);
}

Layout infer_positions(const Call& call) {
  return {std::get<DType>(call[2]), Dims(std::get<IntList>(call[0])), Dims(std::get<IntList>(call[1]))};
}

Contraction infer_indexed_product(const Call& call, Layout& result) {
  Contraction parts{.factors = {0, 1}, .factor_dtype = std::get<DType>(call[4])};
  const auto set_extent = [](auto& extents, std::size_t axis, std::int64_t extent) {
    while (extents.size() <= axis) extents.push_back(1);
    extents[axis] = extent;
  };
  for (const std::size_t side : parts.factors) {
    const Dims& shape = call.shape(side);
    parts.factor_maps[side] = map_along(shape, call[2 + side]);
    for (const IndexMap::Term& term : parts.factor_maps[side].terms()) {
      if (term.axis < IndexMap::kFirstSum) {
        set_extent(result.shape, term.axis, shape[term.dim]);
      } else {
        set_extent(parts.sum_extents, term.axis - IndexMap::kFirstSum, shape[term.dim]);
      }
    }
  }
  result.dtype = std::get<DType>(call[5]);
  result.strides = row_major_strides(result.shape);
  return parts;
}

}  // namespace shapejit::ops
