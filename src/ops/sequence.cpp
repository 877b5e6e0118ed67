#include "ops/sequence.hpp"

#include <algorithm>
#include <cmath>

namespace shapejit::ops {
namespace {

Ref count_in(DType working, const Argument& start, const Argument& step, std::int64_t count, DType dtype,
             const Composer& composer) {
  const DType with_sign = working == DType::kU64 ? DType::kI64 : working;  // since a step may be negative
  const Ref steps =
      composer.apply("mul", {composer.convert(composer.positions({count}, {1}), with_sign), step});
  return composer.apply("to", {composer.convert(composer.apply("add", {steps, start}), working), dtype});
}

constexpr CompositeRow kSequenceLikeRow{
    .schemas = "sequence_like(Tensor self, Scalar start, Scalar step) -> Tensor",
    .infer = [](const Call& call) { return Layout{call.dtype(0), call.shape(0), {1}}; },
    .expand =
        [](const Call& call, const Layout& result, const Composer& composer) {
          return count_in(call.dtype(1), composer[1], composer[2], result.shape[0], result.dtype, composer);
        }};

bool is_i32(const Scalar& number) {
  const auto value = number.to<double>();
  return value == std::trunc(value) && std::abs(value) <= INT32_MAX;
}

}  // namespace

Sequence Sequence::between(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype,
                           Dialect dialect) {
  const auto refuse = [&](const char* reason) {
    throw Error(fmt::format("arange: start is {}, end is {} and step is {}; {}", to_string(start),
                            to_string(end), to_string(step), reason));
  };
  // A long double holds every integer and double exactly.
  long double steps = (end.to<long double>() - start.to<long double>()) / step.to<long double>();
  if (!std::isfinite(steps) || !std::isfinite(step.to<double>()))
    refuse("they must be finite, and step not zero");
  if (steps < 0 && !dialect.is_numpy()) refuse("step must lead from start towards end");
  if (steps > 0x1p60L) refuse("that is over 2^60 elements");
  if (dtype == DType::kBool) refuse("the dtype cannot be bool");

  const bool is_real = is_floating(start.dtype()) || is_floating(end.dtype()) || is_floating(step.dtype());
  if (is_real) {
    steps = (end.to<double>() - start.to<double>()) / step.to<double>();  // rounded as in ATen
    if (!std::isfinite(steps)) refuse("their distance overflows");
  }
  const auto count = static_cast<std::int64_t>(std::ceil(std::max(steps, 0.0L)));
  if (is_real) {
    return {start.to<double>(), step.to<double>(), count, DType::kF64, dtype.value_or(dialect.default_float)};
  }
  const auto first = start.to<__int128>();
  const auto [low, high] =
      std::minmax({first, first + (std::max<std::int64_t>(count - 1, 0) * step.to<__int128>())});
  if (low < 0 && high > INT64_MAX) refuse("no integer dtype holds both ends");
  const DType working = high > INT64_MAX ? DType::kU64 : DType::kI64;
  return {start.to<std::int64_t>(), step.to<std::int64_t>(), count, working, dtype.value_or(working)};
}

Scalar Sequence::at(std::int64_t i) const {
  if (is_floating(working)) return start.to<double>() + static_cast<double>(i) * step.to<double>();
  // Unsigned, since a product may overflow on its way to a value between the ends.
  const std::uint64_t bits = start.to<std::uint64_t>() + i * step.to<std::uint64_t>();
  return working == DType::kU64 ? Scalar(bits) : Scalar(static_cast<std::int64_t>(bits));
}

// Small whole numbers come out the same in i32, which has twice the lanes.
Ref Sequence::expand(const Composer& composer) const {
  if (!is_i32(at(0)) || !is_i32(step) || !is_i32(at(count - 1)))
    return count_in(working, start, step, count, dtype, composer);
  return count_in(DType::kI32, Scalar(start.to<std::int64_t>()), Scalar(step.to<std::int64_t>()), count,
                  dtype, composer);
}

const Operator* sequence_like_operator() { return unlisted_operator<kSequenceLikeRow>(); }

}  // namespace shapejit::ops
