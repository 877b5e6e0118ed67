// Output i of n averages the inputs from floor(i * m / n) up to ceil((i + 1) * m / n). That pattern repeats
// gcd(m, n) times, so each window of one period is a mean over a slice, and a cat joins them.
#include <numeric>

#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

// Each window of a period becomes operators of its own, and a function has a limited number of those.
constexpr std::int64_t kMostWindowsInAPeriod = 4096;

template <std::size_t kPooled>
Layout infer_adaptive_pool(const Call& call) {
  const auto* list = std::get_if<IntList>(&call[1]);
  const IntList sizes = list != nullptr ? *list : IntList(kPooled, call.integer(1));
  if (sizes.size() != kPooled) call.refuse({1}, "it must be an integer, or a list of {}", kPooled);
  if (call.rank(0) != kPooled + 1 && call.rank(0) != kPooled + 2)
    call.refuse({0}, "it must have rank {}, or {} with a batch", kPooled + 1, kPooled + 2);
  call.require_floats(0);
  Dims shape = call.shape(0);
  for (std::size_t dim = shape.size() - kPooled; const std::int64_t size : sizes) {
    if (size < 0) call.refuse({1}, "a size cannot be negative");
    if (shape[dim] == 0) call.refuse({0}, "dimension {} is pooled, so it must not be empty", dim);
    if (size / std::gcd(size, shape[dim]) > kMostWindowsInAPeriod) {
      call.refuse({0, 1}, "the windows along dimension {} repeat only after {}; the limit is {}", dim,
                  size / std::gcd(size, shape[dim]), kMostWindowsInAPeriod);
    }
    shape[dim++] = size;
  }
  call.require_addressable(shape);
  return layout_in_order_of(call.layout(0), shape);
}

// One period of a dimension.
struct PoolPeriod {
  std::int64_t dim;
  std::int64_t inputs;
  std::int64_t outputs;

  // floor(i * inputs / outputs), or with `carry` of outputs - 1 the ceiling, without overflow.
  std::int64_t bound(std::int64_t i, std::int64_t carry) const {
    return (i * (inputs / outputs)) + (((i * (inputs % outputs)) + carry) / outputs);
  }

  Ref average(Ref x, const Composer& composer) const {
    RefList means;
    for (std::int64_t i = 0; i < outputs; ++i) {
      const Ref window =
          composer.apply("slice", {x, Scalar(dim), Scalar(bound(i, 0)), Scalar(bound(i + 1, outputs - 1))});
      means.push_back(composer.apply("mean", {window, Scalar(dim), Scalar(true)}));
    }
    return composer.apply("cat", {means, Scalar(dim)});
  }
};

Ref expand_adaptive_pool(const Call& call, const Layout& result, const Composer& composer) {
  if (element_count(result.shape) == 0) return composer.filled(Scalar(0), result.dtype, result.shape);
  Dims split;  // each dimension that changes, as its periods and the inputs of one
  IntList even_dims;
  std::vector<PoolPeriod> uneven;
  for (std::size_t dim = 0; dim < result.shape.size(); ++dim) {
    const std::int64_t periods = std::gcd(call.shape(0)[dim], result.shape[dim]);
    split.push_back(periods);
    const PoolPeriod period{std::ssize(split), call.shape(0)[dim] / periods, result.shape[dim] / periods};
    if (period.inputs == period.outputs) continue;
    split.push_back(period.inputs);
    if (period.outputs == 1) {
      even_dims.push_back(period.dim);
    } else {
      uneven.push_back(period);
    }
  }
  Ref pooled = composer.reshape(composer.tensor(0), split);
  if (!even_dims.empty()) pooled = composer.apply("mean", {pooled, even_dims, Scalar(true)});
  for (const PoolPeriod& period : uneven) pooled = period.average(pooled, composer);
  return composer.reshape(pooled, result.shape);
}

constexpr CompositeRow kAdaptivePoolRows[] = {
    {"adaptive_avg_pool1d(Tensor self, int[1] output_size) -> Tensor",
     "The means of `output_size` windows that cover the last dimension. Window `i` of `n` over `m` elements "
     "runs from `floor(i * m / n)` up to `ceil((i + 1) * m / n)`, and `n / gcd(m, n)` is at most 4,096.",
     kFloats.name, infer_adaptive_pool<1>, expand_adaptive_pool},
    {"adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor",
     "As `adaptive_avg_pool1d`, over the last two dimensions.", kFloats.name, infer_adaptive_pool<2>,
     expand_adaptive_pool},
    {"adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor",
     "As `adaptive_avg_pool1d`, over the last three dimensions.", kFloats.name, infer_adaptive_pool<3>,
     expand_adaptive_pool},
};

}  // namespace

std::span<const CompositeRow> adaptive_pool_rows() { return kAdaptivePoolRows; }

}  // namespace shapejit::ops
