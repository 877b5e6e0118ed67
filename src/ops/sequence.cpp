#include "ops/sequence.hpp"

#include <algorithm>
#include <cmath>

namespace shapejit::ops {
namespace {

Ref count_in(DType working, const Argument& start, const Argument& step, std::int64_t count, DType dtype,
             const Composer& composer) {
  const Ref steps =
      composer.apply("mul", {composer.convert(composer.positions({count}, {1}), working), step});
  return composer.apply("to", {composer.apply("add", {steps, start}), dtype});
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
  // A long double holds every int64 and double exactly.
  long double steps = (end.to<long double>() - start.to<long double>()) / step.to<long double>();
  if (!std::isfinite(steps) || !std::isfinite(step.to<double>()))
    refuse("they must be finite, and step not zero");
  if (steps < 0 && !dialect.is_numpy()) refuse("step must lead from start towards end");
  if (steps > 0x1p60L) refuse("that is over 2^60 elements");
  if (dtype == DType::kBool) refuse("the dtype cannot be bool");

  if (is_floating(start.dtype()) || is_floating(end.dtype()) || is_floating(step.dtype())) {
    steps = (end.to<double>() - start.to<double>()) / step.to<double>();  // rounded as in ATen
    if (!std::isfinite(steps)) refuse("their distance overflows");
    start = start.to<double>();
    step = step.to<double>();
  } else {
    start = start.to<std::int64_t>();
    step = step.to<std::int64_t>();
  }
  return {start, step, static_cast<std::int64_t>(std::ceil(std::max(steps, 0.0L))),
          dtype.value_or(dtype_made_from(start.dtype(), dialect))};
}

Scalar Sequence::last() const {
  if (is_floating(start.dtype()))
    return start.to<double>() + static_cast<double>(count - 1) * step.to<double>();
  // Unsigned, since a product may overflow on its way to a value between the ends.
  return static_cast<std::int64_t>(start.to<std::uint64_t>() + (count - 1) * step.to<std::uint64_t>());
}

// Small whole numbers come out the same in i32, which has twice the lanes.
Ref Sequence::expand(const Composer& composer) const {
  if (!is_i32(start) || !is_i32(step) || !is_i32(last()))
    return count_in(start.dtype(), start, step, count, dtype, composer);
  return count_in(DType::kI32, Scalar(start.to<std::int64_t>()), Scalar(step.to<std::int64_t>()), count,
                  dtype, composer);
}

const Operator* sequence_like_operator() { return unlisted_operator<kSequenceLikeRow>(); }

}  // namespace shapejit::ops
