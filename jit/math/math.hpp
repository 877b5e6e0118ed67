#pragma once

#include <array>

#include "ir/builder.hpp"

// Elementary functions and activations, as IR. Arguments and results are all f32 or all f64.
//
// Each function holds its error bound (docs/accuracy.md) over the whole range, passes NaN on, and has the
// special values of C99 Annex F, or the limit where C has no such function. Callers need no special cases.
namespace shapejit::math {

// Results underflow gradually and overflow to inf.
ir::Value exp(ir::Builder& b, ir::Value x);
ir::Value exp2(ir::Builder& b, ir::Value x);   // exact for integers
ir::Value expm1(ir::Builder& b, ir::Value x);  // keeps -0

// -inf at the pole and NaN below it.
ir::Value log(ir::Builder& b, ir::Value x);
ir::Value log2(ir::Builder& b, ir::Value x);  // exact for powers of two
ir::Value log10(ir::Builder& b, ir::Value x);
ir::Value log1p(ir::Builder& b, ir::Value x);               // keeps -0
ir::Value xlogy(ir::Builder& b, ir::Value x, ir::Value y);  // x * log(y), but 0 for x = 0 unless y is NaN

// A negative x needs an integer y, and pow(1, y) = pow(x, 0) = 1 even for NaN. Where y is a constant among
// kCheapExponents, roots and products do the work, with the same special values. Any further exponent would
// round too often for the bound.
inline constexpr std::array kCheapExponents{-2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0};
ir::Value pow(ir::Builder& b, ir::Value x, ir::Value y);
// The bits that pow() would give if y were a constant.
ir::Value pow_as_if_constant(ir::Builder& b, ir::Value x, ir::Value y);
ir::Value rsqrt(ir::Builder& b, ir::Value x);               // 1 / sqrt(x), so -inf for -0
ir::Value hypot(ir::Builder& b, ir::Value x, ir::Value y);  // no overflow on the way; inf beats NaN

// Arguments of any size are reduced exactly. NaN for infinities.
ir::Value sin(ir::Builder& b, ir::Value x);
ir::Value cos(ir::Builder& b, ir::Value x);
ir::Value tan(ir::Builder& b, ir::Value x);
ir::Value sinc(ir::Builder& b, ir::Value x);  // sin(pi x) / (pi x): 1 at 0, and 0 at other integers and inf

ir::Value asin(ir::Builder& b, ir::Value x);
ir::Value acos(ir::Builder& b, ir::Value x);
ir::Value atan(ir::Builder& b, ir::Value x);
ir::Value atan2(ir::Builder& b, ir::Value y, ir::Value x);  // signed zeros and infinities pick the quadrant

ir::Value sinh(ir::Builder& b, ir::Value x);
ir::Value cosh(ir::Builder& b, ir::Value x);
ir::Value tanh(ir::Builder& b, ir::Value x);
ir::Value asinh(ir::Builder& b, ir::Value x);
ir::Value acosh(ir::Builder& b, ir::Value x);
ir::Value atanh(ir::Builder& b, ir::Value x);

ir::Value erf(ir::Builder& b, ir::Value x);
ir::Value erfc(ir::Builder& b, ir::Value x);

// Exact, with the sign of x. NaN for y = 0 or an infinite x; x itself for an infinite y.
ir::Value fmod(ir::Builder& b, ir::Value x, ir::Value y);
// x * 2^n with no overflow on the way. n is a float; for an integer n the result is rounded once.
ir::Value ldexp(ir::Builder& b, ir::Value x, ir::Value n);
// The neighbour of x in its own type, towards y; y where they are equal.
ir::Value nextafter(ir::Builder& b, ir::Value x, ir::Value y);

// Each has its limit at both infinities: silu, mish and the two gelus give -0 at -inf.
ir::Value sigmoid(ir::Builder& b, ir::Value x);
ir::Value log_sigmoid(ir::Builder& b, ir::Value x);
ir::Value logit(ir::Builder& b, ir::Value x);     // -inf at 0, inf at 1, NaN outside; the caller clamps
ir::Value softplus(ir::Builder& b, ir::Value x);  // log(1 + exp(x)); the caller applies beta and threshold
ir::Value silu(ir::Builder& b, ir::Value x);
ir::Value mish(ir::Builder& b, ir::Value x);
ir::Value gelu(ir::Builder& b, ir::Value x);
ir::Value gelu_tanh(ir::Builder& b, ir::Value x);

// Each is 0 at -inf and 1 at inf. A backward operator is its gradient times one of these.
ir::Value silu_derivative(ir::Builder& b, ir::Value x);
ir::Value gelu_derivative(ir::Builder& b, ir::Value x);
ir::Value gelu_tanh_derivative(ir::Builder& b, ir::Value x);

// log(exp(x) + exp(y)) and its base-2 twin. Two equal infinities give that infinity.
ir::Value logaddexp(ir::Builder& b, ir::Value x, ir::Value y);
ir::Value logaddexp2(ir::Builder& b, ir::Value x, ir::Value y);

}  // namespace shapejit::math
