// x = n pi / 2 + r with |r| about pi / 4 at most; n modulo 4 picks a sign, and sin(r) or cos(r).
#include <numbers>

#include "math/coefficients/trig.hpp"
#include "math/math.hpp"

namespace shapejit::math {
namespace {

// Under this magnitude, three parts of pi leave r its precision however close x comes to a multiple.
constexpr ByType<double> kModerateLimit{0x1p17, 0x1p36};

struct Angle {
  Value r;
  Value n;  // an integer, of which only the low bits count
};

// x - n turn pi, where the turn is a power of two. The first step is exact wherever it cancels.
Value less_turns(Builder& b, Value x, Value n, double turn) {
  for (const ByType<double>& part : {kPiHigh, kPiMiddle, kPiLow}) x = b.fnma(n, turn * part.of(x), x);
  return x;
}

// Takes out the nearest multiple of turn * pi.
Angle reduce_moderate(Builder& b, Value x, double turn) {
  const Rounded n = round_product(b, x, std::numbers::inv_pi / turn);
  return {less_turns(b, x, n.value, turn), n.bits};
}

// A sum of f64 numbers, kept as a whole number and a fraction of about 106 bits.
class QuarterTurns {
 public:
  explicit QuarterTurns(Builder& b) : b_(b), whole_(b.constant(Type::kF64, 0)), fraction_{whole_, whole_} {}

  void add(Value x) {
    const Value term = take_whole(x);
    const Value sum = fraction_.high + term;
    const Value term_taken = sum - fraction_.high;
    fraction_.low = fraction_.low + ((fraction_.high - (sum - term_taken)) + (term - term_taken));
    fraction_.high = take_whole(sum);
  }

  Value whole() const { return whole_; }
  Value fraction() const { return fraction_.high + fraction_.low; }

 private:
  Value take_whole(Value x) {
    whole_ = whole_ + b_.round(x);
    return x - b_.round(x);
  }

  Builder& b_;
  Value whole_;
  Sum fraction_;
};

// Payne and Hanek's reduction. A large x is a whole number m times 2^(16 k), so whatever part of
// 2^(16 k) * 2 / pi is a multiple of 4 adds only full turns. A table holds the part that is left.
Angle reduce_huge(Builder& b, Value x) {
  constexpr int kRowBits = 4;
  const Value wide = b.convert(x, Type::kF64);
  const Value field = b.shift_right_unsigned(as_bits(b.abs(wide)), kFractionBits.f64);
  const Value last_place = field - (kExponentBias.f64 + kFractionBits.of(x));
  const Value row = b.shift_right_unsigned(b.max(last_place, 0), kRowBits);
  const Value m = as_float(as_bits(wide) - (row << (kRowBits + kFractionBits.f64)));
  const auto part = [&](const ir::Table& table) { return b.lookup(table, row); };

  Value whole;
  Value fraction;
  if (x.type() == Type::kF32) {
    // m is under 2^39, and no f32 comes within 2^-31 of a multiple, so plain f64 arithmetic has the bits.
    whole = b.round(m * part(kTwoOverPiF32Part0));
    fraction = b.fma(m, part(kTwoOverPiF32Part1), b.fms(m, part(kTwoOverPiF32Part0), whole));
  } else {
    // m is under 2^68, and an f64 comes within 2^-62.
    QuarterTurns turns(b);
    const Sum first = exact_product(b, m, part(kTwoOverPiPart0));
    const Sum second = exact_product(b, m, part(kTwoOverPiPart1));
    const Sum third = exact_product(b, m, part(kTwoOverPiPart2));
    for (const Value term : {b.fnma(b.round(first.high * 0.25), 4, first.high), first.low, second.high,
                             second.low, third.high, b.fma(m, part(kTwoOverPiPart3), third.low)}) {
      turns.add(term);
    }
    whole = turns.whole();
    fraction = turns.fraction();
  }
  const Value r = b.fma(fraction, kPiHigh.f64 / 2, fraction * (kPiMiddle.f64 / 2));
  return {b.convert(r, x.type()) + (x - x),  // NaN for inf and NaN
          b.convert(round_product(b, whole, 1).bits, ir::integer_like(x.type()))};
}

Value sin_of(Builder& b, Angle angle) {
  const auto [r, n] = angle;
  const Value sine = odd_polynomial(b, kSin.of(r), r);
  const Value square = padded_square(b, r);
  const Value cosine = b.fma(square, polynomial(b, kCos.of(r), square), 1);
  return b.select((n & 1) == 0, sine, cosine) ^ sign_of_parity(b.shift_right_unsigned(n, 1));
}

Value cos_of(Builder& b, Angle angle) { return sin_of(b, {angle.r, angle.n + 1}); }

Value tan_of(Builder& b, Angle angle) {
  const Value tangent = odd_polynomial(b, kTan.of(angle.r), angle.r);
  return b.select((angle.n & 1) == 0, tangent, -1 / tangent);
}

template <Value (*kOfAngle)(Builder&, Angle)>
Value for_any_size(Builder& b, Value x, Value moderate) {
  static constexpr ir::RarePath kHuge{"huge_angle", [](Builder& inner, Value huge, Value) {
                                        return kOfAngle(inner, reduce_huge(inner, huge));
                                      }};
  return b.rare(b.abs(x) > kModerateLimit.of(x), moderate, kHuge, x);
}

}  // namespace

Value sin(Builder& b, Value x) {
  if (x.type() == Type::kF64) return for_any_size<sin_of>(b, x, sin_of(b, reduce_moderate(b, x, 0.5)));
  // In f32 one more term covers half a turn, which saves the cosine.
  const auto [r, n] = reduce_moderate(b, x, 1);
  return for_any_size<sin_of>(b, x, odd_polynomial(b, kSinHalfTurnF32, r) ^ sign_of_parity(n));
}

Value cos(Builder& b, Value x) {
  if (x.type() == Type::kF64) return for_any_size<cos_of>(b, x, cos_of(b, reduce_moderate(b, x, 0.5)));
  // Likewise, about the zero at (n - 1/2) pi.
  const Rounded n = round_product(b, b.fma(b.abs(x), std::numbers::inv_pi, 0.5), 1);
  const Value r = less_turns(b, b.abs(x), n.value - 0.5, 1);
  return for_any_size<cos_of>(b, x, odd_polynomial(b, kSinHalfTurnF32, r) ^ sign_of_parity(n.bits));
}

Value tan(Builder& b, Value x) { return for_any_size<tan_of>(b, x, tan_of(b, reduce_moderate(b, x, 0.5))); }

// sinc(n + r) = (-1)^n sinc(r) r / (n + r), and r is exact.
Value sinc(Builder& b, Value x) {
  const Value n = b.round(x);
  const Value r = x - n;
  const Value ratio = b.select(is_integer(b, n * 0.5), r, -r) / x;
  const Value square = padded_square(b, r);
  const Value result = b.fma(ratio, square * polynomial(b, kSinc.of(x), square), ratio);
  return b.select(x == 0, 1, b.select(n == x, 0, result));
}

}  // namespace shapejit::math
