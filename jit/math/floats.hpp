#pragma once

#include <limits>

#include "ir/builder.hpp"

// What the functions need to know of a float's representation.
namespace shapejit::math {

using ir::Builder;
using ir::Term;
using ir::Type;
using ir::Value;

template <typename T>
struct ByType {
  T f32;
  T f64;

  const T& of(Value x) const { return x.type() == Type::kF32 ? f32 : f64; }
};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr ByType<int> kFractionBits{23, 52};
inline constexpr ByType<int> kExponentBias{127, 1023};
inline constexpr ByType<double> kMinNormal{0x1p-126, 0x1p-1022};

// Under this magnitude, x + O(x^2) rounds to x.
inline constexpr double kNegligible = 0x1p-62;

inline Value as_bits(Value x) { return x.builder().bitcast(x, ir::integer_like(x.type())); }
inline Value as_float(Value bits) { return bits.builder().bitcast(bits, ir::float_like(bits.type())); }
inline Value constant_like(Value x, double number) { return x.builder().constant(x.type(), number); }

// A zero with the sign of x. Xor with it makes an odd function of one of |x|.
inline Value sign_of(Value x) { return x & -0.0; }
// The same from an integer's lowest bit.
inline Value sign_of_parity(Value bits) { return as_float(bits << (ir::bits_of(bits.type()) - 1)); }
inline Value has_sign_bit(Value x) { return as_bits(x) < 0; }

// NaN passes through.
inline Value clamp(Builder& b, Value x, Term low, Term high) { return b.min(high, b.max(low, x)); }

// Infinities count as even integers.
inline Value is_integer(Builder& b, Value x) { return b.round(x) == x; }
inline Value is_odd(Builder& b, Value x) { return b.and_not(is_integer(b, x), is_integer(b, x * 0.5)); }

// A number that needs more than one float: `low` is far smaller than `high`.
struct Sum {
  Value high;
  Value low;
};

inline Sum exact_product(Builder& b, Value x, Value y) { return {x * y, b.fms(x, y, x * y)}; }

// The square of a small number is subnormal, and each operation on one costs 150 cycles on Intel processors.
// These two products are free of that, and as good wherever they stand beside 1.
inline Value padded_square(Builder& b, Value x) { return b.fma(x, x, kNegligible); }

inline Sum padded_product(Builder& b, Value x, Value y) {
  const Value high = b.fma(x, y, kNegligible);
  return {high, b.fms(x, y, high)};
}

struct Rounded {
  Value value;
  Value bits;  // an integer whose low bits are (value + bias) * 2^fraction_bits, in two's complement
};

// Rounds x * factor to a multiple of 2^-fraction_bits, by adding a number so large that the rest drops off.
// The product must be under 2^21 multiples in f32 and 2^50 in f64.
Rounded round_product(Builder& b, Value x, Term factor, int fraction_bits = 0, int bias = 0);

// The float whose exponent field is the low bits of an integer.
inline Value from_exponent_field(Value bits) {
  return as_float(bits << (ir::is_wide(bits.type()) ? kFractionBits.f64 : kFractionBits.f32));
}

// x * 2^n for a whole n of any size and an x between 1/2 and 4 in magnitude, rounded once.
Value scale(Builder& b, Value x, Value n);

// |x| = mantissa * 2^exponent with the mantissa in [lowest, 2 lowest). The exponent of 0 is -inf, and that of
// inf or NaN is itself.
struct Decomposed {
  Value mantissa;
  Value exponent;
};

// `lowest` is above 1/2 and at most 1.
Decomposed decompose(Builder& b, Value x, double lowest = 1);

// The same for less, where x is positive and normal.
Decomposed decompose_normal(Builder& b, Value x, double lowest);
Value is_not_positive_normal(Value x);

}  // namespace shapejit::math
