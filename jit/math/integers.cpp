#include "math/integers.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "ir/dtypes.hpp"
#include "math/floats.hpp"
#include "math/unsigned.hpp"

namespace shapejit::math {
namespace {

using ir::Builder;
using ir::Type;
using ir::Value;

// The place of the highest set bit of an i64. Clearing the next bit keeps the conversion from rounding up.
Value highest_bit(Builder& b, Value x) {
  const Value real = b.convert(b.and_not(x, b.shift_right_unsigned(x, 1)), Type::kF64);
  return b.shift_right_unsigned(b.bitcast(real, Type::kI64), kFractionBits.f64) - kExponentBias.f64;
}

// n / |y| for an unsigned n. With w bits to work in, and s the place of |y|'s highest bit, let m be
// (2^(w + s) - 1) / |y|. Then m |y| is at most |y| short of 2^(w + s), so (n + 1) m / 2^(w + s) is just under
// (n + 1) / |y|, by less than 1 / |y| for any n up to 2^(w - 1). Bytes have so much room in 16 bits that
// s can be 0.
Value divide_magnitude(Builder& b, Value n, Value y, DType dtype) {
  const int width = std::max(16, 8 * size_of(dtype));
  const Value divisor = b.abs(b.convert(y, Type::kI64));
  const Value shift = highest_bit(b, divisor) & 63;
  const Value multiplier = b.shift_right_unsigned(b.scaled_reciprocal(divisor), 64 - width);
  const auto times = [&](Value factor) { return b.multiply_high(n + 1, b.convert(factor, n.type()), width); };
  if (size_of(dtype) == 1) return times(b.shift_right_unsigned(multiplier, shift));
  return b.shift_right_unsigned(times(multiplier), b.convert(shift, n.type()));
}

Value is_at_least_unsigned(Value x, Value y) { return flip_top_bit(x) >= flip_top_bit(y); }

// n / y by one multiplication and a shift, if y is known now and a multiplier of `width` bits is exact. That
// is so if, rounded up, it times y is at most 2^s over 2^(width + s), where s is the place of y's highest
// bit.
std::optional<Value> divide_by_lucky_constant(Builder& b, Value n, Value y, int width) {
  const std::uint64_t divisor = b.constant_bits(y).value_or(0);
  if (divisor == 0) return std::nullopt;
  const int shift = static_cast<int>(std::bit_width(divisor)) - 1;
  if (std::has_single_bit(divisor)) return b.shift_right_unsigned(n, shift);
  const __uint128_t power = __uint128_t{1} << (width + shift);
  if (divisor - (power % divisor) > std::bit_floor(divisor)) return std::nullopt;
  const Value multiplier = b.from_bits(n.type(), static_cast<std::uint64_t>(power / divisor) + 1);
  return b.shift_right_unsigned(b.multiply_high(n, multiplier, width), shift);
}

// n / y where both may use all w bits of their dtype, after Granlund and Montgomery. With 2^l the least power
// of two that is at least y, the multiplier is 2^(w + l) / y + 1. Its top bit is beyond the lane, so n is
// added in its place, and the sum is halved on the way so that it cannot overflow.
Value divide_full_width(Builder& b, Value n, Value y, DType dtype) {
  const int width = 8 * size_of(dtype);
  if (const std::optional<Value> quotient = divide_by_lucky_constant(b, n, y, width)) return *quotient;
  const Value divisor = convert_unsigned(b, y, Type::kI64);
  const Value log = clamp(b, highest_bit(b, divisor - 1) + 1, 0, 64);
  const Value reciprocal = b.scaled_reciprocal(divisor);
  // One more bit of the reciprocal, from its remainder. A power of two gets 0, which leaves only the shifts.
  const Value remainder = -reciprocal * divisor;
  const Value doubled = reciprocal + reciprocal;
  const Value longer = b.select(is_at_least_unsigned(remainder, divisor - remainder), doubled + 1, doubled);
  const Value multiplier = b.shift_right_unsigned(longer, 64 - width) + 1;
  const Value halving = b.min(log, 1);
  const Value shift = b.select(divisor == 0, width, log - halving) & 127;

  const auto in_lane = [&](Value x) { return b.convert(x, n.type()); };
  // The mask changes nothing, but shows narrow lanes that they hold all of the value.
  const auto bounded = [&](Value x) { return width == 16 ? x & 0xFFFF : x; };
  const Value high = b.multiply_high(n, bounded(in_lane(multiplier)), width);
  const Value sum = high + b.shift_right_unsigned(bounded(n - high), in_lane(halving));
  return b.shift_right_unsigned(bounded(sum), in_lane(shift));
}

// -1 or 0, from the dtype's own sign bit, so that narrow lanes can find it too.
Value spread_sign(Value x, DType dtype) {
  const int spare_bits = size_of(dtype) == 2 ? 16 : 0;
  return (x << spare_bits) >> spare_bits >> (ir::bits_of(x.type()) - 1);
}

// By squaring, over the low bits of the exponent. For a constant one, all but the needed products fold away.
Value power_of_low_bits(Builder& b, Value base, Value exponent, int bits) {
  Value power = b.select((exponent & 1) != 0, base, 1);
  Value square = base;
  for (int bit = 1; bit < bits && b.constant_bits(exponent >> bit) != 0U; ++bit) {
    square = square * square;
    power = b.select((exponent & (std::int64_t{1} << bit)) != 0, power * square, power);
  }
  return power;
}

Value any_integer_power(Builder& b, Value base, Value exponent) {
  const Value power = power_of_low_bits(b, base, exponent, ir::bits_of(base.type()) - 1);
  return b.select((exponent < 0) & (base != 1) & (base != -1), 0, power);
}

// Each bit of an exponent costs two products. Most exponents have 4 bits, and few have more than a byte.
constexpr int kUsualExponentBits = 4;
constexpr int kModerateExponentBits = 8;
constexpr ir::RarePath kModerateExponent{"pow.moderate", [](Builder& b, Value base, Value exponent) {
                                           return power_of_low_bits(b, base, exponent, kModerateExponentBits);
                                         }};
constexpr ir::RarePath kAnyExponent{"pow.any", any_integer_power};

// No instruction divides vectors of i64, so this goes lane by lane.
constexpr ir::RarePath kLongDivision{"divide.long", [](Builder&, Value x, Value y) { return x / y; }};
// A quotient of f64s is good to 48 bits, and is kept from erring upward. What it leaves is divided again, and
// then at most 1 is missing. Large u64s are too usual, as hashes, for a rare path.
Value divide_u64(Builder& b, Value x, Value y) {
  constexpr double kJustUnderOne = 1 - 0x1p-49;  // makes up for four roundings in any direction
  const Value reciprocal = kJustUnderOne / convert_unsigned(b, y, Type::kF64);
  const auto estimate = [&](Value n) { return convert_unsigned(b, n, Type::kF64) * reciprocal; };
  const Value first = saturate_to_unsigned(b, estimate(x), Type::kI64);
  const Value second = b.convert(estimate(x - (first * y)), Type::kI32);  // under 2^17
  const Value nearly = first + b.convert(second, Type::kI64);
  return b.select(y == 0, 0, b.select(is_at_least_unsigned(x - (nearly * y), y), nearly + 1, nearly));
}

// An f64 holds the quotient closely enough that truncating it is exact.
Value divide_u32(Builder& b, Value x, Value y) {
  const Value quotient = convert_unsigned(b, x, Type::kF64) / convert_unsigned(b, y, Type::kF64);
  return b.select(y == 0, 0, saturate_to_unsigned(b, quotient, Type::kI32));
}

}  // namespace

// Under 2^51, an f64 holds a quotient closely enough that truncating it is exact. Beside this offset, the
// low bits of an f64 are those of the integer.
Value divide_integers(Builder& b, Value x, Value y, DType dtype) {
  if (dtype == DType::kU32) return divide_u32(b, x, y);
  if (dtype == DType::kU64) return divide_u64(b, x, y);
  if (!ir::is_wide(x.type())) return x / y;
  constexpr double kOffset = 0x1.8p52;
  constexpr auto kOffsetBits = std::bit_cast<std::int64_t>(kOffset);
  constexpr std::int64_t kLimit = std::int64_t{1} << 51;
  const auto real = [&](Value n) { return b.bitcast(n + kOffsetBits, Type::kF64) - kOffset; };
  const Value quotient = b.round(real(x) / real(y), ir::Rounding::kTowardZero);
  const Value usual = b.select(y == 0, 0, b.bitcast(quotient + kOffset, Type::kI64) - kOffsetBits);
  return b.rare(b.shift_right_unsigned((x + kLimit) | (y + kLimit), 52) != 0, usual, kLongDivision, x, y);
}

Value divide_by_shared(Builder& b, Value x, Value y, DType dtype, ir::Rounding rounding) {
  if (dtype == DType::kU8) return divide_magnitude(b, x, y, dtype);
  if (is_unsigned(dtype)) return divide_full_width(b, x, y, dtype);
  const Value sign_of_y = spread_sign(y, dtype);
  if (rounding == ir::Rounding::kTowardZero) {
    const Value sign_of_x = spread_sign(x, dtype);
    const Value sign = sign_of_x ^ sign_of_y;
    return (divide_magnitude(b, (x ^ sign_of_x) - sign_of_x, y, dtype) ^ sign) - sign;
  }
  // For a positive y, x // y is ~(~x // y). For a negative one it is ~((x - 1) // -y).
  const Value moved = x + sign_of_y;
  const Value sign = spread_sign(x | moved, dtype);  // of `moved`, had it not wrapped
  const Value unless_zero = b.select(y != 0, b.integer(y.type(), -1), 0);
  return divide_magnitude(b, moved ^ sign, y, dtype) ^ ((sign ^ sign_of_y) & unless_zero);
}

Value integer_power(Builder& b, Value base, Value exponent, DType dtype) {
  if (uses_sign_bit(dtype)) {
    // The top bit may move down by one. To either bit's power, an odd base wraps to 1 and an even one to 0.
    const std::int64_t below_top = std::int64_t{1} << (ir::bits_of(base.type()) - 2);
    exponent = b.select(exponent < 0, flip_top_bit(exponent) | below_top, exponent);
  }
  if (b.constant_bits(exponent)) return any_integer_power(b, base, exponent);
  const auto exceeds = [&](int bits) { return b.shift_right_unsigned(exponent, bits) != 0; };
  const Value usual = power_of_low_bits(b, base, exponent, kUsualExponentBits);
  const Value moderate = b.rare(exceeds(kUsualExponentBits), usual, kModerateExponent, base, exponent);
  return b.rare(exceeds(kModerateExponentBits), moderate, kAnyExponent, base, exponent);
}

}  // namespace shapejit::math
