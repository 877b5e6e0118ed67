#include <algorithm>
#include <numeric>

#include "ops/promotion.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

// As layer_norm, but the weight and the bias broadcast, so that each row may have its own.
constexpr ReductionRow kNormalizeGroupsRow{
    .schemas = "group_norm(Tensor input, int[] dim, Tensor? weight, Tensor? bias, float eps) -> Tensor",
    .form = ReductionRow::Form::kAlongDim,
    .type = [](const Call& call, const Reduction& /*reduction*/) { return call.dtype(0); },
    .lower = row_layer_norm};

// Those after the batch and the channels, or the groups.
IntList dimensions_after_two(std::size_t rank) {
  IntList dims(rank - 2);
  std::iota(dims.begin(), dims.end(), 2);
  return dims;
}

struct GroupNorm {
  enum Position : std::uint8_t { kInput, kGroups, kWeight, kBias, kEps };

  static Layout infer(const Call& call) {
    const Layout& input = call.layout(kInput);
    call.require_floats(kInput);
    if (input.shape.size() < 2)
      call.refuse({kInput}, "it needs a dimension for the batch, and then one for the channels");
    call.require_allowed_rank(input.shape.size() + 1);
    if (std::find(input.shape.begin() + 1, input.shape.end(), 0) != input.shape.end())
      call.refuse({kInput}, "only the batch may be empty");
    const std::int64_t channels = input.shape[1];
    if (call.integer(kGroups) <= 0 || channels % call.integer(kGroups) != 0)
      call.refuse({kInput, kGroups}, "num_groups must be positive, and divide the {} channels", channels);
    if (call.has(kWeight) && call.has(kBias)) call.require_same_dtype(kWeight, kBias);
    for (const std::size_t i : {kWeight, kBias}) {
      if (!call.has(i)) continue;
      if (!is_half(input.dtype) || call.dtype(i) != DType::kF32) call.require_same_dtype(kInput, i);
      if (call.shape(i) != Dims{channels})
        call.refuse({kInput, i}, "{} must be a vector with an element for each of the {} channels",
                    call.name(i), channels);
    }
    return layout_in_order_of(input, input.shape);
  }

  static Ref expand(const Call& call, const Layout& result, const Composer& composer) {
    if (element_count(result.shape) == 0) return composer.tensor(kInput);
    return has_narrow_groups_side_by_side(call) ? by_channels(call, result, composer)
                                                : by_rows(call, result, composer);
  }

  // With the channels last, a group is many short runs. Vectors cannot go along those, and go across the
  // groups only if there are enough of them, and the runs are short enough to permute.
  static bool has_narrow_groups_side_by_side(const Call& call) {
    constexpr std::int64_t kVector = 16;  // elements
    const auto& [dtype, shape, strides] = call.layout(kInput);
    if (dtype == DType::kF64 || strides[1] != 1 || element_count(std::span(shape).subspan(2)) < kVector)
      return false;
    const std::int64_t groups = call.integer(kGroups);
    const std::int64_t width = shape[1] / groups;
    if (width == 1 || width >= 2 * kVector) return false;
    if (groups == 1) return width <= kVector / 4;  // longer runs are not worth the further passes
    return groups <= kVector / 2 || width > kVector / 2;
  }

  // Vectors run along all the channels, whose totals are then added up by groups. In f64, nothing that comes
  // from f32 overflows, underflows or cancels.
  static Ref by_channels(const Call& call, const Layout& result, const Composer& composer) {
    const Dims& shape = result.shape;
    const std::int64_t groups = call.integer(kGroups);
    const IntList grouped{shape[0], groups, shape[1] / groups};
    const IntList image = dimensions_after_two(shape.size());
    Dims along_channels = Dims::filled(shape.size(), 1);
    along_channels[0] = -1;
    along_channels[1] = shape[1];
    const auto mean_of_group = [&](Ref x) {
      const Ref of_channels = composer.reshape(composer.apply("mean", {x, image}), Dims(grouped));
      const Ref of_groups = composer.apply("mean", {of_channels, Scalar(2), Scalar(true)});
      return composer.reshape(composer.apply("broadcast_to", {of_groups, grouped}), along_channels);
    };
    const auto of_channel = [&](std::size_t i) {
      return composer.reshape(composer.convert(composer.tensor(i), DType::kF64), along_channels);
    };

    const Ref x = composer.convert(composer.tensor(kInput), DType::kF64);
    const Ref centred = composer.apply("sub", {x, mean_of_group(x)});
    const Ref variance = mean_of_group(composer.apply("square", {centred}));
    Ref scale = composer.apply("rsqrt", {composer.apply("add", {variance, composer[kEps]})});
    if (call.has(kWeight)) scale = composer.apply("mul", {scale, of_channel(kWeight)});
    const Ref normal = call.has(kBias) ? composer.apply("addcmul", {of_channel(kBias), centred, scale})
                                       : composer.apply("mul", {centred, scale});
    return composer.convert(normal, result.dtype);
  }

  static Ref by_rows(const Call& call, const Layout& result, const Composer& composer) {
    const std::int64_t groups = call.integer(kGroups);
    Dims grouped{result.shape[0], groups, result.shape[1] / groups};
    Dims along_channels{groups, result.shape[1] / groups};
    for (std::size_t dim = 2; dim < result.shape.size(); ++dim) {
      grouped.push_back(result.shape[dim]);
      along_channels.push_back(1);
    }
    const IntList within_a_group = dimensions_after_two(grouped.size());
    const auto of_channel = [&](std::size_t i) {
      return call.has(i) ? Argument(composer.reshape(composer.tensor(i), along_channels)) : Argument();
    };
    const Ref normal = composer.apply<kNormalizeGroupsRow>(
        {composer.reshape(composer.tensor(kInput), grouped), within_a_group, of_channel(kWeight),
         of_channel(kBias), composer[kEps]});
    return composer.reshape(normal, result.shape);
  }
};

constexpr CompositeRow kGroupNormRows[] = {
    {"group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, "
     "float eps=1.0000000000000001e-05, bool cudnn_enabled=True) -> Tensor",
     "As `layer_norm`, over each of `num_groups` equal parts of dimension 1 and all the dimensions after it. "
     "`weight` and `bias` have an element for each index of dimension 1.",
     "floats; the others may be f32 if `input` is f16 or bf16", GroupNorm::infer, GroupNorm::expand},
};

}  // namespace

std::span<const CompositeRow> group_norm_rows() { return kGroupNormRows; }

}  // namespace shapejit::ops
