// The functions that work on a float's digits, and have one right answer.
#include <cmath>

#include "math/floats.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

// Whole f64 numbers modulo one of at most 53 bits. A residue lies within half the modulus of 0.
class Residues {
 public:
  Residues(Builder& b, Value modulus) : b_(b), modulus_(modulus) {}

  Value reduce(Value x) const { return b_.fnma(b_.round(x / modulus_), modulus_, x); }

  // Both parts of the product are small enough, once the first is reduced, to add exactly.
  Value multiply(Value x, Value y) const {
    const Sum product = exact_product(b_, x, y);
    return reduce(reduce(product.high) + product.low);
  }

  // 2^n for n under 33 * 2^squarings: the leading bits of n directly, and the others by squaring.
  Value power_of_two(Value n, int squarings) const {
    const auto leading_bits = [&](int dropped) {
      return b_.round(n * std::ldexp(1.0, -dropped), ir::Rounding::kDown);
    };
    Value power = scale(b_, constant_like(n, 1), leading_bits(squarings));
    for (int dropped = squarings - 1; dropped >= 0; --dropped) {
      const Value bit = b_.fnma(leading_bits(dropped + 1), 2, leading_bits(dropped));
      power = reduce(multiply(power, power) * (bit + 1));
    }
    return power;
  }

 private:
  Builder& b_;
  Value modulus_;
};

// For magnitudes x = i 2^d u and y = j u with whole i and j, fmod(x, y) = ((i mod j) (2^d mod j) mod j) u.
// That takes steps in proportion to log(d), where long division takes them in proportion to d.
Value long_fmod(Builder& b, Value x, Value y) {
  constexpr ByType<int> kSquarings{4, 6};  // d is at most 276 and 2097
  constexpr double kToWhole = 0x1p52;
  const Decomposed dividend = decompose(b, b.convert(x, Type::kF64));
  const Decomposed divisor = decompose(b, b.convert(y, Type::kF64));
  const Value modulus = divisor.mantissa * kToWhole;
  const Residues residues(b, modulus);
  const Value shift = residues.power_of_two(dividend.exponent - divisor.exponent, kSquarings.of(x));
  const Value residue = residues.multiply(residues.reduce(dividend.mantissa * kToWhole), shift);
  const Value fraction = b.select(residue < 0, residue + modulus, residue) * (1 / kToWhole);
  const Value result = b.convert(fraction * scale(b, constant_like(fraction, 1), divisor.exponent), x.type());
  return b.select((x < kInfinity) & (y > 0), result, kNaN);
}

constexpr ir::RarePath kLongFmod{"fmod", long_fmod};

}  // namespace

// A quotient with fewer digits than a float has is right or one too large, and either remainder is exact.
Value fmod(Builder& b, Value x, Value y) {
  const Value dividend = b.abs(x);
  const Value divisor = b.abs(y);
  const Value quotient = dividend / divisor;
  const Value rest = b.fnma(b.round(quotient, ir::Rounding::kTowardZero), divisor, dividend);
  const Value usual = b.select(dividend < divisor, dividend, b.select(rest < 0, rest + divisor, rest));
  const Value is_short = quotient < std::ldexp(1.0, kFractionBits.of(x));
  return b.copysign(b.rare(~is_short, usual, kLongFmod, dividend, divisor), x);
}

Value ldexp(Builder& b, Value x, Value n) {
  constexpr double kPastAnyRange = 4096;
  const Value inside = clamp(b, n, -kPastAnyRange, kPastAnyRange);
  const Value whole = b.round(inside);
  const auto [mantissa, exponent] = decompose(b, x);
  const Value scaled = scale(b, mantissa * exp2(b, inside - whole), exponent + whole) | sign_of(x);
  // Zero and inf stay as they are, unless 2^n is the other of the two, or NaN.
  const Value unscalable = x * b.select(b.abs(n) < kInfinity, 1, b.max(0, n));
  return b.select(b.abs(exponent) < kInfinity, scaled, unscalable);
}

Value nextafter(Builder& b, Value x, Value y) {
  const Value toward_zero = (y < x) ^ (x < 0);
  const Value neighbour = as_float(b.select(toward_zero, as_bits(x) - 1, as_bits(x) + 1));
  const Value smallest = b.from_bits(x.type(), 1) | sign_of(y);
  const Value moved = b.select(x == 0, smallest, neighbour);
  return b.select((x < y) | (x > y), moved, b.select(x == y, y, kNaN));
}

}  // namespace shapejit::math
