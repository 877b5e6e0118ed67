#include "math/unsigned.hpp"

#include <bit>
#include <cmath>
#include <cstdint>

namespace shapejit::math {
namespace {

using ir::Builder;
using ir::Type;
using ir::Value;

// Both halves are exact as floats, so only their sum rounds.
Value u32_to_f32(Builder& b, Value x) {
  return b.fma(b.convert(b.shift_right_unsigned(x, 16), Type::kF32), 0x1p16,
               b.convert(x & 0xFFFF, Type::kF32));
}

// Here and below, rounding down would give 0 the sign of a difference.
Value u32_to_f64(Builder& b, Value x) { return b.abs(b.convert(flip_top_bit(x), Type::kF64) + 0x1p31); }

// Each half is exact once it sits under a large power of two.
Value u64_to_f64(Builder& b, Value x) {
  const auto under = [&](double power, Value half) {
    return b.bitcast(half | std::bit_cast<std::int64_t>(power), Type::kF64);
  };
  const Value high = under(0x1p84, b.shift_right_unsigned(x, 32)) - (0x1p84 + 0x1p52);
  return b.abs(high + under(0x1p52, x & 0xFFFFFFFF));
}

// An f64 holds the number once its low 11 bits are one, so it is rounded only once.
Value u64_to_f32(Builder& b, Value x) {
  const Value held = b.select(b.shift_right_unsigned(x, 53) == 0, x, round_to_odd(x, 0x7FF));
  return b.convert(u64_to_f64(b, held), Type::kF32);
}

// For a float that is not negative, to the integer of its width. The significand, moved to the top of the
// lane, is shifted down by what the exponent lacks.
Value saturate_in_place(Builder& b, Value x) {
  const int width = ir::bits_of(x.type());
  const int exponent_bits = ir::is_wide(x.type()) ? 11 : 8;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const Value bits = b.bitcast(x, ir::integer_like(x.type()));
  const Value significand = (bits << exponent_bits) | (std::uint64_t{1} << (width - 1));
  const Value lacking = (bias + width - 1) - b.shift_right_unsigned(bits, width - 1 - exponent_bits);
  return b.select(x >= std::ldexp(1.0, width), -1, b.shift_right_unsigned(significand, lacking));
}

}  // namespace

Value convert_unsigned(Builder& b, Value x, Type type) {
  const bool is_u64 = ir::is_wide(x.type());
  if (type == Type::kF32) return is_u64 ? u64_to_f32(b, x) : u32_to_f32(b, x);
  if (type == Type::kF64) return is_u64 ? u64_to_f64(b, x) : u32_to_f64(b, x);
  return !is_u64 && ir::is_wide(type) ? b.convert(x, type) & 0xFFFFFFFF : b.convert(x, type);
}

Value saturate_to_unsigned(Builder& b, Value x, Type type) {
  const Value positive = b.max(x, 0);  // NaN becomes 0
  if (ir::bits_of(x.type()) <= ir::bits_of(type))
    return saturate_in_place(b, b.convert(positive, ir::float_like(type)));
  const Value whole = b.round(b.min(positive, UINT32_MAX), ir::Rounding::kTowardZero);
  return flip_top_bit(b.convert(whole - 0x1p31, Type::kI32));
}

}  // namespace shapejit::math
