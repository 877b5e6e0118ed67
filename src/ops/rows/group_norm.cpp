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

struct GroupNorm {
  enum Position : std::uint8_t { kInput, kGroups, kWeight, kBias, kEps };

  static Layout infer(const Call& call) {
    const Layout& input = call.layout(kInput);
    if (!is_floating(input.dtype)) call.refuse({kInput}, "it is defined for floats, not for {}", input.dtype);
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
    const std::int64_t groups = call.integer(kGroups);
    Dims grouped{result.shape[0], groups, result.shape[1] / groups};
    Dims along_channels{groups, result.shape[1] / groups};
    for (std::size_t dim = 2; dim < result.shape.size(); ++dim) {
      grouped.push_back(result.shape[dim]);
      along_channels.push_back(1);
    }
    IntList within_a_group(grouped.size() - 2);
    std::iota(within_a_group.begin(), within_a_group.end(), 2);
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
