#include "ops/cast.hpp"

#include <cmath>
#include <limits>

#include "math/unsigned.hpp"
#include "ops/promotion.hpp"

namespace shapejit::ops {
namespace {

using ir::Builder;
using ir::Type;
using ir::Value;

TypedValue saturate(Builder& b, Value x, DType integer) {
  const auto [lowest, highest] = range_of(integer);
  const Type type = ir::compute_type(integer);
  if (uses_sign_bit(integer)) return typed(math::saturate_to_unsigned(b, x, type), integer);
  // NaN passes the bounds and becomes the lowest i32, whose low bits are 0.
  if (is_unsigned(integer)) return typed(b.max(b.convert(b.min(highest, x), type), 0), integer);
  if (size_of(integer) < 4) return wrapped(b.convert(b.min(highest, b.max(lowest, x)), type), integer);
  // The IR's conversion already gives the lowest integer for all that is out of range. Masks are cheapest at
  // the width of what they select.
  const Value real = ir::is_wide(type) ? b.convert(x, Type::kF64) : x;
  const Value number = b.select(real != real, 0, real);
  if (ir::bits_of(real.type()) > ir::bits_of(type))
    return typed(b.convert(b.min(number, highest), type), integer);
  return typed(b.select(real >= -static_cast<double>(lowest), highest, b.convert(number, type)), integer);
}

Value convert(Builder& b, Value x, DType from, Type to) {
  return uses_sign_bit(from) ? math::convert_unsigned(b, x, to) : b.convert(x, to);
}

// Two more bits than an f16 has are so few that even a subnormal f32 holds them, wherever a bf16 is not 0.
Value round_to_odd_f32(Builder& b, Value wide) {
  constexpr int kKeptDigits = digits_of(DType::kF16) + 2;
  constexpr std::int64_t kLost = (std::int64_t{1} << (digits_of(DType::kF64) - kKeptDigits)) - 1;
  return b.convert(b.bitcast(math::round_to_odd(b.bitcast(wide, Type::kI64), kLost), Type::kF64), Type::kF32);
}

// An integer as the float of its width, rounded to odd where that has too few digits.
Value integer_to_odd_float(Builder& b, Value x, DType dtype) {
  const int digits =
      ir::is_wide(x.type()) ? std::numeric_limits<double>::digits : std::numeric_limits<float>::digits;
  const std::int64_t exact_limit = std::int64_t{1} << digits;
  const std::int64_t lost = (std::int64_t{1} << (ir::bits_of(x.type()) - digits)) - 1;
  const Value excess = is_signed(dtype) ? b.shift_right_unsigned(x + exact_limit, digits + 1)
                                        : b.shift_right_unsigned(x, digits);
  return convert(b, b.select(excess == 0, x, math::round_to_odd(x, lost)), dtype, ir::float_like(x.type()));
}

// An f32 that rounds to the same f16 or bf16 as x itself does.
Value before_rounding_to(const TypedValue& x, DType half) {
  Builder& b = x.value.builder();
  // An integer that an f32 cannot hold overflows f16 either way.
  const bool long_integer = is_integer(x.dtype) && size_of(x.dtype) >= 4 && half == DType::kBF16;
  if (!long_integer && x.dtype != DType::kF64) return promote_to(x, half).value;
  const Value real = long_integer ? integer_to_odd_float(b, x.value, x.dtype) : x.value;
  return real.type() == Type::kF64 ? round_to_odd_f32(b, real) : real;
}

TypedValue round_to(Value unrounded, DType half) {
  Builder& b = unrounded.builder();
  return {half == DType::kF16 ? b.round_to_f16(unrounded) : b.round_to_bf16(unrounded), unrounded, half};
}

}  // namespace

IntegerRange range_of(DType integer) {
  const std::uint64_t highest = UINT64_MAX >> (64 - digits_of(integer));
  return {is_signed(integer) ? static_cast<std::int64_t>(~highest) : 0, highest};
}

double largest_finite(DType floating) {
  const int exponent_bits = (8 * size_of(floating)) - digits_of(floating);
  return std::ldexp(1 - std::ldexp(1.0, -digits_of(floating)), 1 << (exponent_bits - 1));
}

TypedValue wrapped(Value value, DType dtype) {
  if (dtype == DType::kBool) return typed(value != 0, dtype);
  if (is_floating(dtype) || size_of(dtype) >= 4) return typed(value, dtype);
  if (is_unsigned(dtype)) return {value & range_of(dtype).highest, value, dtype};
  const int spare_bits = 32 - (8 * size_of(dtype));
  return {(value << spare_bits) >> spare_bits, value, dtype};
}

TypedValue constant(Builder& b, const Scalar& number) {
  const Type type = ir::compute_type(number.dtype());
  return typed(
      ir::is_float(type) ? b.constant(type, number.to<double>()) : b.integer(type, number.to<std::int64_t>()),
      number.dtype());
}

Value ordered(Value x, DType dtype) { return uses_sign_bit(dtype) ? math::flip_top_bit(x) : x; }

Excess excess_of(const TypedValue& x, DType integer) {
  Builder& b = x.value.builder();
  const IntegerRange own = range_of(x.dtype);
  const auto [lowest, highest] = range_of(integer);
  const auto limit = [&](std::uint64_t bits) { return ordered(b.from_bits(x.value.type(), bits), x.dtype); };
  const Value value = ordered(x.value, x.dtype);
  return {own.lowest < lowest ? value < limit(lowest) : b.mask(false),
          own.highest > highest ? value > limit(highest) : b.mask(false)};
}

TypedValue promote_to(const TypedValue& x, DType dtype) {
  if (x.dtype == dtype) return x;
  Builder& b = x.value.builder();
  const Type type = ir::compute_type(dtype);
  if (dtype == DType::kBool) return wrapped(x.value, dtype);
  if (x.dtype == DType::kBool) return typed(b.select(x.value, b.integer(type, 1), 0), dtype);
  if (is_floating(dtype)) return typed(convert(b, x.value, x.dtype, type), dtype);
  if (is_floating(x.dtype)) return saturate(b, x.value, dtype);
  const Value resized = convert(b, x.value, x.dtype, type);
  return holds_all_of(dtype, x.dtype) ? typed(resized, dtype) : wrapped(resized, dtype);
}

TypedValue as_stored(const TypedValue& x) { return is_half(x.dtype) ? round_to(x.unnarrowed, x.dtype) : x; }

TypedValue cast(const TypedValue& x, DType dtype) {
  const TypedValue stored = as_stored(x);
  if (x.dtype == dtype || !is_half(dtype)) return promote_to(stored, dtype);
  return round_to(before_rounding_to(stored, dtype), dtype);
}

}  // namespace shapejit::ops
