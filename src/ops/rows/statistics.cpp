// Each statistic is first computed in the quick way, whose totals show whether it can be trusted. A row that
// is in doubt is computed again with care: scaled by a power of two, and measured from a better centre.
#include <cmath>
#include <limits>

#include "ir/fold.hpp"
#include "ir/unlikely.hpp"
#include "math/floats.hpp"
#include "math/math.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

constexpr math::ByType<double> kEpsilon{std::numeric_limits<float>::epsilon(),
                                        std::numeric_limits<double>::epsilon()};

// The careful way divides a row by a unit between these two. Divided by the smallest, even the least
// subnormal has a normal square. Divided by the largest, 2^46 squares of any deviation have a finite sum,
// and values whose squares overflowed unscaled are still far from underflow.
constexpr math::ByType<double> kSmallestUnit{0x1p-100, 0x1p-600};
constexpr math::ByType<double> kLargestUnit{0x1p88, 0x1p560};

// Rows of one element are pointwise work, which has no passes to skip.
Value if_in_doubt(const RowArgs& x, Value doubt, Value careful, Value quick) {
  return x.length > 1 ? ir::select_unlikely(doubt, careful, quick) : x.builder->select(doubt, careful, quick);
}

Value is_finite_number(Builder& b, Value x) { return b.abs(x) < math::kInfinity; }

Value sum_of_squares(const RowArgs& x, Value term) {
  return x.length == 1 ? term * term : x.fold(ir::kSumOfSquares, term);
}

// A power of two near `size`. A NaN comes from an overflow, so it gives the largest unit.
Value unit_near(Builder& b, Value size) {
  return b.max(b.min(size, kLargestUnit.of(size)), kSmallestUnit.of(size)) & math::kInfinity;
}

// Sums of the deviations of a row from a centre near its mean. A deviation is the centre less an element, and
// not the other way round, which lets the subtraction read the element from memory.
struct Moments {
  Value centre;
  Value drift;        // the sum of the deviations
  Value shift;        // their mean, by which the centre exceeds the row's
  Value squares;      // the sum of their squares
  Value mean_square;  // which exceeds the variance by the square of the shift

  Value spread(Builder& b) const { return b.fnma(drift, shift, squares); }
  Value variance_plus(Builder& b, Value eps) const { return b.fnma(shift, shift, mean_square + eps); }
};

Moments moments_about(const RowArgs& x, Value element, Value centre) {
  const Value deviation = centre - element;
  const Value squares = sum_of_squares(x, deviation);
  const Value drift = x.sum(deviation);
  return {centre, drift, drift / x.length, squares, squares / x.length};
}

Moments quick_moments(const RowArgs& x) { return moments_about(x, x.element(), x.mean(x.element())); }

// One correction takes the centre to the float nearest the mean. No element is nearer, so the variance is at
// least half of the mean square, and a constant row has no deviations at all.
Moments careful_moments(const RowArgs& x, Value scale) {
  const Value element = x.element() * scale;
  const Value rough = x.mean(element);
  return moments_about(x, element, rough - x.mean(rough - element));
}

// Adding 1 to the exponent field carries into the sign bit for inf and NaN, so one comparison finds them too.
Value has_sign_or_is_not_finite(Value x) {
  const std::int64_t binade = std::int64_t{1} << math::kFractionBits.of(x);
  return math::as_bits(x) + binade < binade;
}

// Whether the squares overflowed, or the shift accounts for over a quarter of them, so that the variance
// cancels. If every square underflowed, a nonzero shift makes the test value -0, which counts too.
Value are_in_doubt(Builder& b, const Moments& row) {
  return has_sign_or_is_not_finite(b.fnma(row.drift * 4, row.shift, row.squares));
}

Value magnitude_of(Builder& b, const Moments& row, ir::Term eps) {
  return b.abs(row.centre) + b.sqrt(row.mean_square + eps);
}

// If the mean square is a normal number, any squares that underflowed were too small to affect it.
Value is_out_of_range(Value mean_square) { return math::is_not_positive_normal(mean_square); }

// A norm's eps, which may be out of the range of f32 until it is scaled. A positive one stays positive, so
// that a constant row gives zeros.
Value scaled_eps(Builder& b, Value eps, Value scale) {
  const Value wide_scale = b.convert(scale, ir::Type::kF64);
  const Value scaled = eps * wide_scale * wide_scale;
  return b.convert(b.select(eps > 0, b.max(scaled, math::kMinNormal.of(scale)), scaled), scale.type());
}

Value f64_argument(Builder& b, const RowArgs& x, std::size_t i, double otherwise) {
  return x.call.has(i) ? promote_to(x.values[i], DType::kF64).value : b.constant(ir::Type::kF64, otherwise);
}

Value degrees_of_freedom(Builder& b, const RowArgs& x) {
  const Schema& schema = x.call.schema();
  const std::size_t given = schema.find("correction").value_or(schema.find("unbiased").value_or(0));
  return b.convert(b.max(0, x.length - f64_argument(b, x, given, 1)), x.element().type());
}

Value count_of_nonzeros(Builder& b, const RowArgs& x) {
  const ir::Type counter =
      x.length <= std::numeric_limits<std::int32_t>::max() ? ir::Type::kI32 : ir::Type::kI64;
  const Value is_counted = cast(x.values[0], DType::kBool).value;
  return b.convert(x.sum(b.select(is_counted, b.integer(counter, 1), 0)), x.element().type());
}

Value euclidean_norm(Builder& b, const RowArgs& x) {
  const Value squares = sum_of_squares(x, x.element());
  const Value unit = unit_near(b, b.sqrt(squares));
  const Value careful = b.sqrt(sum_of_squares(x, x.element() * (1 / unit))) * unit;
  return if_in_doubt(x, is_out_of_range(squares / x.length), careful, b.sqrt(squares));
}

// Measured by the magnitude whose power is the greatest, no term exceeds 1. For an order near 0 the powers
// are in range as they stand, while a ratio that underflows could still count.
Value norm_of_order(Builder& b, const RowArgs& x, double order) {
  const Value magnitude = b.abs(x.element());
  Value unit = math::constant_like(magnitude, 1);
  if (std::abs(order) >= 0.5) {
    const Value leader = x.fold(order > 0 ? ir::Op::kMax : ir::Op::kMin, magnitude);
    unit = b.select((leader > 0) & is_finite_number(b, leader), leader, unit);
  }
  const Value exponent = math::constant_like(magnitude, order);
  const Value total = x.sum(math::pow(b, magnitude / unit, exponent));
  // A root would magnify the error of an exponent that is rounded to f32.
  const auto wide = [&](Value value) { return b.convert(value, ir::Type::kF64); };
  return b.convert(math::pow(b, wide(total), 1 / wide(exponent)) * wide(unit), magnitude.type());
}

}  // namespace

Value row_mean(Builder& b, const RowArgs& x) {
  constexpr double kUnit = 0x1p64;  // more than any row's length
  const Value quick = x.mean(x.element());
  if (x.length <= 1) return quick;
  const Value scaled = x.mean(x.element() * (1 / kUnit));
  // Rounding must not carry a mean of finite numbers past the largest.
  const double largest = largest_finite(ir::storage_type(quick.type()));
  const Value careful =
      b.select(is_finite_number(b, scaled), math::clamp(b, scaled * kUnit, -largest, largest), scaled);
  return if_in_doubt(x, ~is_finite_number(b, x.sum(x.element())), careful, quick);
}

Value row_variance(Builder& b, const RowArgs& x) {
  const Moments quick = quick_moments(x);
  const Value doubt = are_in_doubt(b, quick);
  const Value unit = unit_near(b, magnitude_of(b, quick, 0));
  const Moments careful = careful_moments(x, 1 / unit);
  const Value freedom = degrees_of_freedom(b, x);
  return if_in_doubt(x, doubt, careful.spread(b) / freedom * unit * unit, quick.spread(b) / freedom);
}

Value row_deviation(Builder& b, const RowArgs& x) {
  const Moments quick = quick_moments(x);
  const Value doubt = are_in_doubt(b, quick) | is_out_of_range(quick.mean_square);
  const Value unit = unit_near(b, magnitude_of(b, quick, 0));
  const Moments careful = careful_moments(x, 1 / unit);
  const Value freedom = degrees_of_freedom(b, x);
  return if_in_doubt(x, doubt, b.sqrt(careful.spread(b) / freedom) * unit, b.sqrt(quick.spread(b) / freedom));
}

Value row_norm(Builder& b, const RowArgs& x) {
  const auto order = std::get<Scalar>(x.call[1]).to<double>();
  const Value magnitude = b.abs(x.element());
  if (x.length == 0) return math::constant_like(magnitude, 0);
  if (order == 0) return count_of_nonzeros(b, x);
  if (order == 1 || x.length == 1) return x.sum(magnitude);
  if (order == 2) return euclidean_norm(b, x);
  if (!std::isinf(order)) return norm_of_order(b, x, order);
  // Magnitudes are in the order of their bits, in which NaN comes last.
  return order > 0 ? b.bitcast(x.fold(ir::Op::kMax, math::as_bits(magnitude)), magnitude.type())
                   : x.extreme(ir::Op::kMin, magnitude);
}

Value row_layer_norm(Builder& b, const RowArgs& x) {
  const Moments quick = quick_moments(x);
  const Value quick_variance = quick.variance_plus(b, x[4]);
  const Value quick_factor = math::rsqrt(b, quick_variance);
  const Value doubt = are_in_doubt(b, quick) | is_out_of_range(quick_variance);

  const Value careful_scale = 1 / unit_near(b, magnitude_of(b, quick, b.abs(x[4])));
  const Moments careful = careful_moments(x, careful_scale);
  const Value careful_factor =
      math::rsqrt(b, careful.variance_plus(b, scaled_eps(b, f64_argument(b, x, 4, 0), careful_scale)));

  const Value scale = if_in_doubt(x, doubt, careful_scale, math::constant_like(careful_scale, 1));
  const Value centre = if_in_doubt(x, doubt, careful.centre, quick.centre);
  const Value factor = if_in_doubt(x, doubt, careful_factor, quick_factor);
  const Value offset = if_in_doubt(x, doubt, careful.shift * careful_factor, quick.shift * quick_factor);
  const Value normal = b.fnma(b.fnma(x.element(), scale, centre), factor, offset);
  if (x.call.has(2)) return x.call.has(3) ? b.fma(normal, x[2], x[3]) : normal * x[2];
  return x.call.has(3) ? normal + x[3] : normal;
}

Value row_rms_norm(Builder& b, const RowArgs& x) {
  const Value element = x.element();
  const Value eps = f64_argument(b, x, 3, kEpsilon.of(element));
  const Value quick_eps = x.call.has(3) ? x[3] : math::constant_like(element, kEpsilon.of(element));
  const Value quick_square = sum_of_squares(x, element) / x.length + quick_eps;
  const Value doubt = is_out_of_range(quick_square);

  const Value careful_scale = 1 / unit_near(b, b.sqrt(b.abs(quick_square)));
  const Value careful_square =
      sum_of_squares(x, element * careful_scale) / x.length + scaled_eps(b, eps, careful_scale);

  const Value scale = if_in_doubt(x, doubt, careful_scale, math::constant_like(element, 1));
  const Value normal = element * scale * math::rsqrt(b, if_in_doubt(x, doubt, careful_square, quick_square));
  return x.call.has(2) ? normal * x[2] : normal;
}

}  // namespace shapejit::ops
