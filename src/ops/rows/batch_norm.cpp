#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

struct BatchNorm {
  enum Position : std::uint8_t { kInput, kWeight, kBias, kMean, kVariance, kTraining, kMomentum, kEps };

  static Layout infer(const Call& call) {
    if (call.integer(kTraining) != 0)
      call.refuse({kTraining},
                  "only inference is supported, which uses running_mean and running_var as they are");
    if (!call.has(kMean) || !call.has(kVariance)) call.refuse({kMean, kVariance}, "inference needs both");
    const Layout& input = call.layout(kInput);
    call.require_floats(kInput);
    if (input.shape.size() < 2 && input.shape != Dims{0})
      call.refuse({kInput}, "it needs a dimension for the batch, and then one for the channels");
    if (!is_half(input.dtype) || call.dtype(kMean) != DType::kF32) call.require_same_dtype(kInput, kMean);
    for (const std::size_t i : {kWeight, kBias, kMean, kVariance}) {
      if (!call.has(i)) continue;
      call.require_same_dtype(i, kMean);
      if (input.shape.size() > 1 && element_count(call.shape(i)) != input.shape[1])
        call.refuse({kInput, i}, "{} must have an element for each of the {} channels", call.name(i),
                    input.shape[1]);
    }
    return layout_in_order_of(input, input.shape);
  }

  // The mean is subtracted first, so that a large one does not cancel against a rounded product.
  static Ref expand(const Call& call, const Layout& result, const Composer& composer) {
    if (element_count(result.shape) == 0) return composer.tensor(kInput);
    Dims along_channels = Dims::filled(result.shape.size() - 1, 1);
    along_channels[0] = result.shape[1];
    const auto of_channel = [&](std::size_t i) {
      return composer.reshape(composer.tensor(i), along_channels);
    };

    const Ref deviation =
        composer.apply("sqrt", {composer.apply("add", {of_channel(kVariance), composer[kEps]})});
    const Ref scale = call.has(kWeight) ? composer.apply("div", {of_channel(kWeight), deviation})
                                        : composer.apply("reciprocal", {deviation});
    const Ref centred = composer.apply("sub", {composer[kInput], of_channel(kMean)});
    const Ref normal = call.has(kBias) ? composer.apply("addcmul", {of_channel(kBias), centred, scale})
                                       : composer.apply("mul", {centred, scale});
    return call.dtype(kMean) == result.dtype ? normal : composer.convert(normal, result.dtype);
  }
};

constexpr CompositeRow kBatchNormRows[] = {
    {"batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, "
     "bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor",
     "`(input - running_mean) / sqrt(running_var + eps) * weight + bias`, with an element of each for every "
     "index of dimension 1. `training` must be false, so `momentum` has no effect.",
     "floats; the others may be f32 if `input` is f16 or bf16", BatchNorm::infer, BatchNorm::expand},
};

}  // namespace

std::span<const CompositeRow> batch_norm_rows() { return kBatchNormRows; }

}  // namespace shapejit::ops
