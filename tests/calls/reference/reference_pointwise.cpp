#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <type_traits>

#include "calls/reference/formats.hpp"
#include "calls/reference/reference.hpp"

namespace shapejit::test {
namespace {

constexpr Real kTinyActivation = 1e-30L;  // an activation's result below this need only be as small

// With the sign of b, as in Python.
Wide modulo(Wide a, Wide b) { return (a % b + b) % b; }

template <class T>
T larger(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || std::isnan(b)) return NAN;
    if (a == b) return std::signbit(a) ? b : a;
  }
  return a > b ? a : b;
}

template <class T>
T times(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return a * b;
  return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
}

template <class F>
Operator exact(std::string_view spelling, F rule) {
  return {spelling, rule, rule, rule};
}

template <class F>
Operator exact_on_floats(std::string_view spelling, F rule) {
  return {spelling, rule, rule};
}

template <class F>
Operator comparison(std::string_view spelling, F rule) {
  return {spelling, rule, rule, rule, 0, true, true};
}

Operator stepping(Operator op) {
  op.steps = true;
  return op;
}

Operator on_integers(std::string_view spelling, Operator::Rule<Wide> rule) {
  return {spelling, nullptr, nullptr, rule};
}

Operator within(Real ulps, std::string_view spelling, Operator::Rule<Real> rule) {
  return {spelling, rule, nullptr, nullptr, ulps};
}

Real distance(Real a, Real b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::fabs(a - b) : HUGE_VALL;
}

// Where a rule that is monotonic on each side of 0 has its extremes, for an argument that is not exact.
std::vector<Real> extremes_of(Number x) {
  if (x.error == 0) return {x.value};
  if (std::fabs(x.value) <= x.error) return {x.value - x.error, x.value + x.error, 0.0L, -0.0L};
  return {x.value - x.error, x.value + x.error};
}

// The rule's result, and how far the arguments' errors can move it.
template <class Rule>
Number propagate(const Rule& rule, const std::array<Number, 3>& x) {
  Number result{rule(x[0].value, x[1].value, x[2].value)};
  const Real worst = std::max({x[0].error, x[1].error, x[2].error});
  if (worst == 0) return result;
  if (std::isinf(worst)) return {result.value, worst};
  result.error = std::numeric_limits<Real>::min();  // the sign of a zero is no longer known
  for (const Real a : extremes_of(x[0])) {
    for (const Real b : extremes_of(x[1])) {
      for (const Real c : extremes_of(x[2])) {
        result.error = std::max(result.error, distance(rule(a, b, c), result.value));
      }
    }
  }
  return result;
}

Real compute(const Operator& op, DType type, Real a, Real b, Real c) {
  if (!is_floating(type)) return wrap(op.integer(as_wide(a), as_wide(b), as_wide(c)), type);
  const auto round = [type](Real x) { return convert(x, type, type); };
  if (type == DType::kF64 && op.in_f64 != nullptr) return op.in_f64(round(a), round(b), round(c));
  return round(op.real(round(a), round(b), round(c)));
}

Real allowance(const Operator& op, DType type, Number result) {
  if (op.ulps == 0 || !std::isfinite(result.value)) return 0;
  const Real magnitude = std::fabs(result.value) + result.error;
  // Half an ULP more, since the reference's value is rounded too.
  return (op.ulps + 0.5L) * float_format(type).epsilon() * magnitude + kTinyActivation;
}

}  // namespace

int Operator::arity() const {
  int count = 0;
  while (spelling.find("$" + std::to_string(count)) != std::string_view::npos) ++count;
  return count;
}

const std::vector<Operator>& reference_operators() {
  static const std::vector<Operator> operators = {
      exact("$0 + $1", []<class T>(T a, T b, T) { return a + b; }),
      exact("$0 - $1", []<class T>(T a, T b, T) { return a - b; }),
      exact("$0 * $1", []<class T>(T a, T b, T) { return times(a, b); }),
      exact("-$0", []<class T>(T a, T, T) { return -a; }),
      exact("abs($0)", []<class T>(T a, T, T) { return larger(a, -a); }),
      exact("square($0)", []<class T>(T a, T, T) { return times(a, a); }),
      exact("clone($0)", []<class T>(T a, T, T) { return a; }),
      exact("relu($0)", []<class T>(T a, T, T) { return a < 0 ? T{0} : a; }),  // as in ATen, -0 stays
      exact("maximum($0, $1)", []<class T>(T a, T b, T) { return larger(a, b); }),
      exact("minimum($0, $1)", []<class T>(T a, T b, T) { return -larger(-a, -b); }),
      exact("add($0, $1, alpha=-1)", []<class T>(T a, T b, T) { return a - b; }),
      exact("where($0, $1, $2)", []<class T>(T a, T b, T c) { return a != 0 ? b : c; }),
      comparison("$0 < $1", []<class T>(T a, T b, T) { return a < b ? T{1} : T{0}; }),
      comparison("$0 >= $1", []<class T>(T a, T b, T) { return a >= b ? T{1} : T{0}; }),
      exact_on_floats("$0 / $1", []<class T>(T a, T b, T) { return a / b; }),
      exact_on_floats("sqrt($0)", []<class T>(T a, T, T) { return std::sqrt(a); }),
      stepping(exact_on_floats("floor($0)", []<class T>(T a, T, T) { return std::floor(a); })),
      on_integers("$0 // $1", [](Wide a, Wide b, Wide) { return b == 0 ? 0 : (a - modulo(a, b)) / b; }),
      on_integers("$0 % $1", [](Wide a, Wide b, Wide) { return b == 0 ? 0 : modulo(a, b); }),
      on_integers("$0 ^ $1", [](Wide a, Wide b, Wide) { return a ^ b; }),
      on_integers("($0 << ($1 & 7))", [](Wide a, Wide b, Wide) { return a << (b & 7); }),
      on_integers("($0 >> ($1 & 7))", [](Wide a, Wide b, Wide) { return a >> (b & 7); }),
      within(1.5, "exp($0)", [](Real a, Real, Real) { return std::exp(a); }),
      within(1.5, "log($0)", [](Real a, Real, Real) { return std::log(a); }),
      within(3.5, "sin($0)", [](Real a, Real, Real) { return std::sin(a); }),
      within(3.5, "pow(abs($0), $1)", [](Real a, Real b, Real) { return std::pow(std::fabs(a), b); }),
      within(3.5, "tanh($0)", [](Real a, Real, Real) { return std::tanh(a); }),
      within(8, "sigmoid($0)", [](Real a, Real, Real) { return 1 / (1 + std::exp(-a)); }),
      within(8, "gelu($0)",
             [](Real a, Real, Real) {
               return a == -HUGE_VALL ? -0.0L : a * std::erfc(-a * std::sqrt(0.5L)) / 2;
             }),
  };
  return operators;
}

const Operator& operator_spelled(std::string_view spelling) {
  for (const Operator& op : reference_operators()) {
    if (op.spelling == spelling) return op;
  }
  throw std::logic_error("the reference has no " + std::string(spelling));
}

Array evaluate(const Operator& op, DType dtype, const std::vector<const Array*>& arguments) {
  Array result{op.gives_bool ? DType::kBool : dtype, {}, {}};
  for (const Array* argument : arguments) result.shape = broadcast_shapes(result.shape, argument->shape);
  std::vector<std::vector<std::int64_t>> positions;
  std::vector<Array> read;
  for (const Array* argument : arguments) {
    positions.push_back(broadcast_positions(argument->shape, result.shape));
    read.push_back(op.steps ? cast(*argument, argument->dtype) : *argument);
  }

  const DType type = compute_type(dtype);
  const auto rule = [&](Real a, Real b, Real c) { return compute(op, type, a, b, c); };
  for (std::size_t i = 0; i < positions[0].size(); ++i) {
    std::array<Number, 3> x{};
    for (std::size_t j = 0; j < arguments.size(); ++j) x[j] = read[j].elements[positions[j][i]];
    Number y = propagate(rule, x);
    y.error += allowance(op, type, y);
    if (op.ulps != 0 && x[0].error > 1) y.error = HUGE_VALL;  // sin turns between the extremes
    result.elements.push_back(y);
  }
  return result;
}

Array cast(const Array& array, DType dtype) {
  const DType from = compute_type(array.dtype);
  const auto rule = [&](Real a, Real, Real) {
    return convert(convert(convert(a, from, from), from, array.dtype), from, dtype);
  };
  Array result{dtype, array.shape, {}};
  for (const Number& x : array.elements) result.elements.push_back(propagate(rule, {x}));
  return result;
}

}  // namespace shapejit::test
