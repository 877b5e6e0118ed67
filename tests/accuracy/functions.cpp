#include "functions.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "math/math.hpp"

namespace shapejit::accuracy {
namespace {

// The definitions, for double and Real alike. Both have the range and the bits to take them nearly as
// written.
namespace reference {

using std::atan, std::erfc, std::exp, std::log, std::log1p, std::rint, std::sin, std::sqrt, std::tanh;

// Past this magnitude every activation has met its limit in f64.
constexpr double kFar = 800;

template <typename T>
T near(const T& x) {
  return x < -kFar ? T(-kFar) : (kFar < x ? T(kFar) : x);
}

// The factor x of an activation whose other factor vanishes at -inf.
template <typename T>
T gate(const T& x, const T& factor) {
  return x < -kFar ? T(-0.0) : x * factor;
}

template <typename T>
const T kPi = 4 * atan(T(1));

constexpr auto kRsqrt = [](const auto& x) { return 1 / sqrt(x); };
constexpr auto kSigmoid = [](const auto& x) { return 1 / (1 + exp(-x)); };
constexpr auto kSoftplus = [](const auto& x) { return 0 < x ? x + log1p(exp(-x)) : log1p(exp(x)); };
constexpr auto kLogSigmoid = [](const auto& x) { return -kSoftplus(-x); };
constexpr auto kLogit = [](const auto& x) { return log(x / (1 - x)); };
constexpr auto kSilu = [](const auto& x) { return gate(x, kSigmoid(x)); };
constexpr auto kMish = [](const auto& x) { return gate(x, tanh(kSoftplus(x))); };

constexpr auto kSinc = []<typename T>(const T& x) {
  if (x == 0) return T(1);
  const T n = rint(x);
  if (n == x) return T(0);
  return (rint(n / 2) == n / 2 ? 1 : -1) * sin(kPi<T> * (x - n)) / (kPi<T> * x);
};

constexpr auto kNormal = []<typename T>(const T& x) { return erfc(-near(x) / sqrt(T(2))) / 2; };
constexpr auto kGelu = [](const auto& x) { return gate(x, kNormal(x)); };
constexpr auto kGeluDerivative = []<typename T>(const T& x) {
  return kNormal(x) + near(x) * exp(-near(x) * near(x) / 2) / sqrt(2 * kPi<T>);
};

// (1 + tanh(v)) / 2 = sigmoid(2v). With three times the cubic term, it is x times the derivative of 2v.
template <typename T>
T gelu_logit(const T& x, double cubic_terms) {
  return 2 * sqrt(2 / kPi<T>) * (x + cubic_terms * x * x * x * 44715 / 1000000);
}

template <typename T>
T gated_derivative(const T& u, const T& x_times_slope) {
  return kSigmoid(u) * (1 + x_times_slope * kSigmoid(-u));
}

constexpr auto kGeluTanh = [](const auto& x) { return gate(x, kSigmoid(gelu_logit(near(x), 1))); };
constexpr auto kSiluDerivative = [](const auto& x) { return gated_derivative(near(x), near(x)); };
constexpr auto kGeluTanhDerivative = [](const auto& x) {
  return gated_derivative(gelu_logit(near(x), 1), gelu_logit(near(x), 3));
};

// NOLINTNEXTLINE(misc-redundant-expression): y == y tests for NaN
Real xlogy(const Real& x, const Real& y) { return x == 0 && y == y ? 0 : x * log(y); }

Real ldexp(const Real& x, const Real& n) {
  constexpr double kPastAnyRange = 1e5;  // where 2^n is still a finite Real
  const bool is_finite = n - n == 0;     // NOLINT(misc-redundant-expression)
  return x * exp2(is_finite ? std::clamp<Real>(n, -kPastAnyRange, kPastAnyRange) : n);
}

Real log_of_sum(const Real& x, const Real& y, const Real& log_of_base) {
  if (x == y) return x + log(Real(2)) / log_of_base;
  const auto& [smaller, larger] = std::minmax(x, y);
  return larger + log1p(exp((smaller - larger) * log_of_base)) / log_of_base;
}

}  // namespace reference

constexpr double kExpLogUlp = 1.5;
constexpr double kElementaryUlp = 3.5;
constexpr double kActivationUlp = 8;
constexpr double kNegligibleActivation = 1e-30;

template <auto kBuild>
ir::Value of_one(ir::Builder& b, ir::Value x, ir::Value /*unused*/) {
  return kBuild(b, x);
}

template <auto kBuild, auto kMpfr>
Function elementary(std::string_view name, double (*libm)(double), Symmetry symmetry = Symmetry::kNone,
                    double ceiling = INFINITY) {
  const double bound = name == "exp" || name == "log" ? kExpLogUlp : kElementaryUlp;
  return {name, bound,    of_one<kBuild>, [](const Real& x, const Real&) { return x.apply(kMpfr); },
          libm, symmetry, ceiling};
}

template <auto kBuild, typename Formula>
Function by_formula(std::string_view name, Formula /*unused*/, Symmetry symmetry = Symmetry::kNone) {
  return {name,
          kElementaryUlp,
          of_one<kBuild>,
          [](const Real& x, const Real&) { return Formula{}(x); },
          [](double x) { return Formula{}(x); },
          symmetry};
}

template <auto kBuild, typename Formula>
Function activation(std::string_view name, Formula formula, double ceiling = INFINITY) {
  Function function = by_formula<kBuild>(name, formula);
  function.bound = kActivationUlp;
  function.ceiling = ceiling;
  function.negligible = kNegligibleActivation;
  return function;
}

// Each derivative crosses zero once, between -2 and 0, where its two terms are each about 1/4.
template <auto kBuild, typename Formula>
Function derivative(std::string_view name, Formula formula) {
  Function function = activation<kBuild>(name, formula);
  function.cancelling = [](double x, double) { return x > -2 && x < 0 ? 0.125 : 0; };
  return function;
}

template <auto kMpfr>
Real binary(const Real& x, const Real& y) {
  return x.apply(kMpfr, y);
}

// A negative larger argument cancels against the logarithm, which is under 1.
Function sum_of_exponentials(Function function) {
  function.negligible = kNegligibleActivation;
  function.cancelling = [](double x, double y) { return std::max(-std::max(x, y), 0.0); };
  return function;
}

std::vector<Function> make_functions() {
  using enum Symmetry;
  return {
      elementary<math::exp, mpfr_exp>("exp", std::exp),
      elementary<math::exp2, mpfr_exp2>("exp2", std::exp2),
      elementary<math::expm1, mpfr_expm1>("expm1", std::expm1),
      elementary<math::log, mpfr_log>("log", std::log),
      elementary<math::log2, mpfr_log2>("log2", std::log2),
      elementary<math::log10, mpfr_log10>("log10", std::log10),
      elementary<math::log1p, mpfr_log1p>("log1p", std::log1p),
      by_formula<math::rsqrt>("rsqrt", reference::kRsqrt),
      elementary<math::sin, mpfr_sin>("sin", std::sin, kOdd, 1),
      elementary<math::cos, mpfr_cos>("cos", std::cos, kEven, 1),
      elementary<math::tan, mpfr_tan>("tan", std::tan, kOdd),
      by_formula<math::sinc>("sinc", reference::kSinc, kEven),
      elementary<math::asin, mpfr_asin>("asin", std::asin, kOdd),
      elementary<math::acos, mpfr_acos>("acos", std::acos),
      elementary<math::atan, mpfr_atan>("atan", std::atan, kOdd),
      elementary<math::sinh, mpfr_sinh>("sinh", std::sinh, kOdd),
      elementary<math::cosh, mpfr_cosh>("cosh", std::cosh, kEven),
      elementary<math::tanh, mpfr_tanh>("tanh", std::tanh, kOdd, 1),
      elementary<math::asinh, mpfr_asinh>("asinh", std::asinh, kOdd),
      elementary<math::acosh, mpfr_acosh>("acosh", std::acosh),
      elementary<math::atanh, mpfr_atanh>("atanh", std::atanh, kOdd),
      elementary<math::erf, mpfr_erf>("erf", std::erf, kOdd, 1),
      elementary<math::erfc, mpfr_erfc>("erfc", std::erfc, kNone, 2),
      by_formula<math::logit>("logit", reference::kLogit),
      activation<math::sigmoid>("sigmoid", reference::kSigmoid, 1),
      activation<math::log_sigmoid>("log_sigmoid", reference::kLogSigmoid),
      activation<math::softplus>("softplus", reference::kSoftplus),
      activation<math::silu>("silu", reference::kSilu),
      activation<math::mish>("mish", reference::kMish),
      activation<math::gelu>("gelu", reference::kGelu),
      activation<math::gelu_tanh>("gelu_tanh", reference::kGeluTanh),
      derivative<math::silu_derivative>("silu_derivative", reference::kSiluDerivative),
      derivative<math::gelu_derivative>("gelu_derivative", reference::kGeluDerivative),
      derivative<math::gelu_tanh_derivative>("gelu_tanh_derivative", reference::kGeluTanhDerivative),
      {"pow", kElementaryUlp, math::pow, binary<mpfr_pow>},
      {"atan2", kElementaryUlp, math::atan2, binary<mpfr_atan2>},
      {"hypot", kElementaryUlp, math::hypot, binary<mpfr_hypot>},
      {"fmod", 0, math::fmod, binary<mpfr_fmod>},
      {"ldexp", kElementaryUlp, math::ldexp, reference::ldexp},
      {"xlogy", kElementaryUlp, math::xlogy, reference::xlogy},
      sum_of_exponentials({"logaddexp", kActivationUlp, math::logaddexp,
                           [](const Real& x, const Real& y) { return reference::log_of_sum(x, y, 1); }}),
      sum_of_exponentials(
          {"logaddexp2", kActivationUlp, math::logaddexp2,
           [](const Real& x, const Real& y) { return reference::log_of_sum(x, y, log(Real(2))); }}),
  };
}

}  // namespace

std::span<const Function> all_functions() {
  static const std::vector<Function> functions = make_functions();
  return functions;
}

}  // namespace shapejit::accuracy
