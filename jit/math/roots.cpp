#include "math/floats.hpp"
#include "math/math.hpp"

namespace shapejit::math {

// Each of Newton's steps, y += y (1 - x y^2) / 2, doubles the estimate's 14 bits.
Value rsqrt(Builder& b, Value x) {
  if (!b.features().exponent_ops) return 1 / b.sqrt(x);
  constexpr ByType<int> kSteps{1, 2};
  Value y = b.rsqrt_estimate(x);
  for (int step = 0; step < kSteps.of(x); ++step) {
    // For 0 and inf the estimate is right and the residual is NaN, which min() makes harmless.
    const Value residual = b.min(b.fnma(x * y, y, 1), 1);
    y = b.fma(y * 0.5, residual, y);
  }
  return y;
}

// Both sides are divided by a power of two near the longer, so that no square overflows or vanishes.
Value hypot(Builder& b, Value x, Value y) {
  const Value longer = b.max(b.abs(x), b.abs(y));
  const Value unit = clamp(b, longer, kMinNormal.of(x), 1 / kMinNormal.of(x)) & kInfinity;
  const Value inverse = as_float((as_bits(constant_like(x, 1)) << 1) - as_bits(unit));
  const Value u = x * inverse;
  const Value v = y * inverse;
  const Value length = b.sqrt(b.fma(u, u, v * v)) * unit;
  return b.select((b.abs(x) == kInfinity) | (b.abs(y) == kInfinity), kInfinity, length);
}

}  // namespace shapejit::math
