// Activation functions, and the backward operators of some.
#include <cmath>
#include <string>

#include "math/floats.hpp"
#include "math/math.hpp"
#include "ops/checks.hpp"
#include "ops/rows/rows.hpp"

namespace shapejit::ops {
namespace {

// The constants that make selu keep a mean of 0 and a variance of 1 (Klambauer et al., 2017).
constexpr double kSeluAlpha = 1.6732632423543772848;
constexpr double kSeluScale = 1.0507009873554804934;

Value exponential_linear(Builder& b, Value x, ir::Term slope, Value exponent, ir::Term saturation) {
  return b.select(x > 0, x * slope, math::expm1(b, exponent) * saturation);
}

std::string zero_divisor(const Scalar& alpha, const Scalar& /*other*/, DType /*dtype*/) {
  return alpha.to<bool>() ? "" : "it divides the input, so it cannot be 0";
}

void check_celu(const Call& call, DType& dtype) { call.require(zero_divisor, dtype, 1); }

Value leaky(Builder& b, Args x) { return b.select(x[0] > 0, x[0], x[0] * x[1]); }

void check_prelu(const Call& call, DType& dtype) {
  dtypes_must_match(call, dtype);
  if (call.rank(1) > 1) call.refuse({1}, "it must have rank 0 or 1");
  const std::int64_t channels = call.rank(0) > 1 ? call.shape(0)[1] : 1;
  const std::int64_t weights = element_count(call.shape(1));
  if (weights != 1 && weights != channels) {
    call.refuse({0, 1}, "weight must have one element, or one for each index of self's dimension 1");
  }
}

Value hardsigmoid(Builder& b, Value x) { return math::clamp(b, x + 3, 0, 6) / 6; }

// Clamping the first factor avoids -inf * 0, which is NaN.
Value hardswish(Builder& b, Value x) { return b.max(-3, x) * hardsigmoid(b, x); }

Value softshrink(Builder& b, Args x) {
  return b.select(b.abs(x[0]) <= x[1], 0, x[0] - b.copysign(x[1], x[0]));
}

std::string negative_width(const Scalar& lambd, const Scalar& /*other*/, DType /*dtype*/) {
  return lambd.to<double>() >= 0 ? "" : "it must be at least 0";
}

void check_softshrink(const Call& call, DType& dtype) {
  call.require(negative_width, dtype, 1);
  numbers_must_fit(call, dtype);
}

Value softplus(Builder& b, Args x) {
  const Value scaled = x[0] * x[1];
  return b.select(scaled > x[2], x[0], math::softplus(b, scaled) / x[1]);
}

// A negative eps means none.
Value logit(Builder& b, Args x) {
  if (!x.has(1)) return math::logit(b, x[0]);
  const Value clamped = b.select(x[0] < x[1], x[1], b.min(1 - x[1], x[0]));
  return math::logit(b, b.select(x[1] < 0, x[0], clamped));
}

Value logit_backward(Builder& b, Args x) {
  const Value eps = x.has(2) ? x[2] : b.constant(x[1].type(), -1);
  const Value low = b.max(0, eps);
  const Value outside = b.select(eps < 0, b.constant(eps.type(), NAN), 0);
  return b.select((x[1] < low) | (x[1] > 1 - low), outside, x[0] / b.abs(x[1] * (1 - x[1])));
}

constexpr std::string_view kGeluForms[] = {"none", "tanh"};

Value gelu(Builder& b, Args x) {
  return x.text(1) == "tanh" ? math::gelu_tanh(b, x[0]) : math::gelu(b, x[0]);
}

Value gelu_backward(Builder& b, Args x) {
  return x[0] * (x.text(2) == "tanh" ? math::gelu_tanh_derivative(b, x[1]) : math::gelu_derivative(b, x[1]));
}

constexpr PointwiseRow kActivationRows[] = {
    {"sigmoid(Tensor self) -> Tensor", "`1 / (1 + exp(-self))`.", kToFloat, unary<math::sigmoid>},
    {"log_sigmoid(Tensor self) -> Tensor", "`log(sigmoid(self))`.", kFloatOnly, unary<math::log_sigmoid>},
    {"logit(Tensor self, float? eps=None) -> Tensor",
     "`log(p / (1 - p))`, where p is `self`, clamped to `[eps, 1 - eps]` if `eps` is given.", kToFloat,
     logit},
    {"silu(Tensor self) -> Tensor", "`self * sigmoid(self)`.", kFloatOnly, unary<math::silu>},
    {"mish(Tensor self) -> Tensor", "`self * tanh(softplus(self))`.", kFloatOnly, unary<math::mish>},
    {R"(gelu(Tensor self, *, str approximate="none") -> Tensor)",
     R"(`self` times the normal distribution function, or with "tanh" its usual approximation.)", kFloatOnly,
     gelu, nullptr, kGeluForms},
    {"softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor",
     "`log(1 + exp(beta * self)) / beta`, or `self` where `beta * self > threshold`.", kFloatOnly, softplus},
    {"elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor",
     "`scale * self` above zero, and otherwise `scale * alpha * expm1(input_scale * self)`.", kFloatOnly,
     [](Builder& b, Args x) { return exponential_linear(b, x[0], x[2], x[0] * x[3], x[1] * x[2]); }},
    {"celu(Tensor self, Scalar alpha=1.) -> Tensor",
     "`self` above zero, and otherwise `alpha * expm1(self / alpha)`.", kFloatOnly,
     [](Builder& b, Args x) { return exponential_linear(b, x[0], 1, x[0] / x[1], x[1]); }, check_celu},
    {"selu(Tensor self) -> Tensor", "`elu` with the self-normalizing `alpha` and `scale`.", kFloatOnly,
     [](Builder& b, Args x) {
       return exponential_linear(b, x[0], kSeluScale, x[0], kSeluAlpha * kSeluScale);
     }},
    {"leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor",
     "`self` above zero, and otherwise `negative_slope * self`.", kFloatOnly, leaky},
    {.schemas = "prelu(Tensor self, Tensor weight) -> Tensor",
     .summary = "`leaky_relu` with one slope, or one for each index of dimension 1.",
     .typing = kFloatOnly,
     .lower = leaky,
     .check = check_prelu,
     .weight_is_per_channel = true},
    {"hardsigmoid(Tensor self) -> Tensor", "`relu6(self + 3) / 6`.", kFloatOnly, unary<hardsigmoid>},
    {"hardswish(Tensor self) -> Tensor", "`self * hardsigmoid(self)`.", kFloatOnly, unary<hardswish>},
    {"hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor",
     "0 where `abs(self) <= lambd`, and otherwise `self`.", kFloatOnly.stepping(),
     [](Builder& b, Args x) { return b.select(b.abs(x[0]) <= x.rounded(1), 0, x[0]); }, numbers_must_fit},
    {"softshrink(Tensor self, Scalar lambd=0.5) -> Tensor", "`self` moved towards zero by at most `lambd`.",
     kFloatOnly, softshrink, check_softshrink},

    {"sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor",
     "`grad_output * (1 - output) * output`.", kFloatOnly,
     [](Builder&, Args x) { return x[0] * (1 - x[1]) * x[1]; }},
    {"tanh_backward(Tensor grad_output, Tensor output) -> Tensor", "`grad_output * (1 - output**2)`.",
     kFloatOnly, [](Builder& b, Args x) { return x[0] * b.fnma(x[1], x[1], 1); }},
    {"silu_backward(Tensor grad_output, Tensor self) -> Tensor",
     "`grad_output` times the derivative of `silu`.", kFloatOnly,
     [](Builder& b, Args x) { return x[0] * math::silu_derivative(b, x[1]); }},
    {R"(gelu_backward(Tensor grad_output, Tensor self, *, str approximate="none") -> Tensor)",
     "`grad_output` times the derivative of `gelu`.", kFloatOnly, gelu_backward, nullptr, kGeluForms},
    {"logit_backward(Tensor grad_output, Tensor self, float? eps=None) -> Tensor",
     "`grad_output` times the derivative of `logit`.", kFloatOnly.stepping(), logit_backward},
    {"native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor",
     "`grad_output * mask * scale`.", kToFloat, [](Builder&, Args x) { return x[0] * x[1] * x[2]; }},
};

}  // namespace

std::span<const PointwiseRow> activation_rows() { return kActivationRows; }

}  // namespace shapejit::ops
